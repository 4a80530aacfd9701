"""The request and the samples of a case, and the jobs that run on many files."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "no_known": Message(
        "There is no known writing:", "give at least one sample with {@option:known}."
    ),
    "unpaired_sentence": Message(
        "{@option:sentence} and {@option:known_sentence} go together:", "give both."
    ),
    "sentence_unsupported": Message(
        "A sentence backs a signature:", "give {@method:signature} with {@option:sentence}."
    ),
    "text_unsupported": Message(
        "{method} does not use {@option:text}:", "give {@method:same-text} with it."
    ),
    "unused_region": Message(
        "The region {region} of {name} was not used: page {page} is not chosen."
    ),
    "no_handwriting": Message("{name} shows no handwriting:", "give a scan that does."),
    "repeated_sample": Message("{title} is given twice, and counts once."),
    "duplicate_sample": Message(
        "{title} is the same writing as {original_title}, and counts once."
    ),
    "many_duplicates": Message("In all, {duplicate_count:,} repeats were left out."),
    "inconsistent_known": Message(
        "The known samples are clearly not in one hand: {outliers}.",
        "Leave out what is not this writer's, or choose their writing with {@option:known_region}.",
    ),
    "doubtful_known": Message("Check that the known samples are all one person's: {outliers}."),
    "unscored": Message(
        "The method could not score this pair:", "give more writing on both sides."
    ),
    "same_sample": Message(
        "The same writing is on both sides: {title}. That says nothing about who wrote it.",
        "Give known writing from another document.",
    ),
    "copied_sample": Message(
        "The same writing is on both sides: {questioned_title} and {known_title} are copies, "
        "rescans or crops of one original. That says nothing about who wrote it.",
        "Give known writing from another document.",
    ),
    "shared_passage": Message(
        "A passage that is on both sides, as by photocopy, was left out of {title}, at {regions}."
    ),
    "wholly_shared": Message(
        "All the writing in {title} is on the other side too, which says nothing of its writer.",
        "Leave out that page, or give writing from another document.",
    ),
    "remainder_refused": Message(
        "Both sides share a passage, as by photocopy, and the rest cannot be compared. {cause}"
    ),
    "known_skipped": Message("The known sample {name} was skipped. {cause}"),
    "sentence_refused": Message("The sentence cannot be compared. {cause}"),
    "signature_in_sentence": Message(
        "The questioned sentence holds the questioned signature, which would count twice:",
        "give the sentence alone, or leave out {@option:sentence}.",
    ),
    "conflicting_parts": Message(
        "The signature and the sentence point opposite ways, so two people may have written them.",
        "Read each part's own ratio, not the fused one.",
    ),
    "fusion_assumption": Message(
        "The fused ratio supposes that one person wrote both the questioned signature and the "
        "questioned sentence. It was checked only on a stand-in, with no forged sentences."
    ),
    "no_pairs": Message("There is no pair to compare:", "give two files or more."),
    "too_many_pairs": Message(
        "{pair_count:,} pairs are past the limit of {max_pair_count:,}:",
        "split the files, or use {@command:index} and then {@command:search} or {@command:group}.",
    ),
    "no_files": Message("There is nothing to read:", "give at least one file."),
    "all_blank": Message("Every page is blank:", "check the files."),
    "page_excluded": Message("Page {page} of {name} is left out. {cause}"),
    "page_detail": Message("  {detail}"),
    "pages_omitted": Message(
        "Only {max_page_count} of {page_count} pages are shown:",
        "choose others with {@option:pages}.",
    ),
    "segmentation_mismatch": Message("The cut does not match the text."),
}
