"""The fixed texts of the research sets, by their label in a manifest; model-labelled."""

TEXTS = {
    "PHR": "The early bird may get the worm, but the second mouse gets the cheese.",
    "LND": "Our London business is good, but Vienna and Berlin are quiet. Mr. D. Lloyd has gone to "
    "Switzerland and I hope for good news. He will be there for a week at 1496 Zermott Street and "
    "then goes to Turin and Rome and will join Colonel Parry and arrive at Athens, Greece, "
    "November 27 or December 2. Letters there should be addressed King James Blvd. 3580. We expect "
    "Charles E. Fuller Tuesday. Dr. L. McQuaid and Robert Unger, Esq., left on the 'Y. X.' Express "
    "tonight.",
    "WOZ": "Within a short time she was walking briskly toward the Emerald City, her silver shoes "
    "tinkling merrily on the hard, yellow roadbed. The sun shone bright and the birds sang sweet "
    "and Dorothy did not feel nearly as bad as you might think a little girl would who had been "
    "suddenly whisked away from her own country and set down in the midst of a strange land.",
    "english1": "All the world's a stage, and all the men and women merely players: they have "
    "their exits and their entrances; and one man in his time plays many parts, his acts being "
    "seven ages.",
    "english2": "We cannot conceive of matter being formed of nothing, since things require a seed "
    "to start from. Therefore there is not anything which returns to nothing, but all things "
    "return dissolved into their elements.",
    "english2-test": "The willingness with which our young people are likely to serve in any war "
    "no matter how justified shall be directly proportional to how they perceive veterans of early "
    "wars were treated and appreciated by our nation.",
    "chinese1": "荷兰全称尼德兰王国，位于欧洲西北部，国土总面积41864平方千米，濒临北海，"
    "与德国、比利时接壤。以海堤、风车、郁金香和宽容的社会风气而闻名，"
    "荷兰对待毒品、性交易和堕胎的法律在世界范围内都是最为自由化的。"
    "荷兰是全球第一个同性婚姻与安乐死合法化的国家。"
    "荷兰是协商民主政体的典型样本。其首都虽然设在阿姆斯特丹，"
    "但是中央政府、女王居住办公地、所有的政府机关与外国使馆、最高法院和许多组织都在海牙。"
    "有着繁荣和开放的经济而闻名于世。拥有全球第一大港口鹿特丹，"
    "农业实现了高度机械化，畜牧业也是世界闻名。",
}
"""The `english` ones are of `icdar2013`, whose test set has its own; `chinese1` of `cerug`."""
