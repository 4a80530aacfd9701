"""python -m benchmarks.spotting [--split calibration] [--writers N] [PART...]

The network was trained on other writers' copies of the `csafe` texts and of three Chinese sheets.
It has not seen `english2` of `icdar2013`, the fourth sheet, or the words of `arabic_words`.
`chinese_sheets` has no test writers. Its calibration writers stand in for them, so they are used
for nothing else: with `--split calibration`, its train writers' fourth sheets are measured.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.spotting.charts import measure_charts
from benchmarks.spotting.pages import (
    align_page,
    compose_arabic_page,
    compose_chinese_page,
    list_writers,
)
from benchmarks.spotting.retrieval import measure_retrieval, measure_speed
from benchmarks.tables import Row, print_table


def pair_with_next[Item](items: Sequence[Item]) -> list[tuple[Item, Item]]:
    return list(zip(items, [*items[1:], items[0]], strict=True))


def _list_csafe_writers(split: str, count: int) -> list[dict]:
    writers = list_writers("csafe", split)
    return [texts for texts in writers if len(texts.get("LND", ())) > 1 and "WOZ" in texts][:count]


def measure_query_time(split: str, count: int) -> Iterator[Row]:
    paths = [texts["LND"][0] for texts in _list_csafe_writers(split, 11)]
    yield measure_speed(paths, "LND")


def measure_words(split: str, count: int) -> Iterator[Row]:
    """A writer's first London letter against their last, and against the next writer's last."""
    pages = [
        [align_page(texts["LND"][index], "LND") for index in (0, -1)]
        for texts in _list_csafe_writers(split, count)
    ]
    label = "A `csafe` word in the top 3"
    yield measure_retrieval(f"{label}, same writer", [(a, [b]) for a, b in pages], "at least 92%")
    trials = [(own[0], [other[1]]) for own, other in pair_with_next(pages)]
    yield measure_retrieval(f"{label}, another writer", trials, "at least 70%")


def measure_unseen_words(split: str, count: int) -> Iterator[Row]:
    prefix = "test " if split == "test" else ""
    pages = [
        [align_page(texts[text][0], prefix + text) for text in ("english2", "english1")]
        for texts in list_writers("icdar2013", split)[:count]
    ]
    trials = [(own[0], other) for own, other in pair_with_next(pages)]
    label = "An `icdar2013` word that training never saw, in another writer's two paragraphs"
    yield measure_retrieval(label, trials, "at least 70%")


def measure_arabic_words(split: str, count: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    pages = [
        [compose_arabic_page(texts, repetition, rng) for repetition in (0, -1)]
        for texts in list_writers("arabic_words", split)[:count]
    ]
    label = "An Arabic word that training never saw, among ten"
    yield measure_retrieval(f"{label}, same writer", [(a, [b]) for a, b in pages], "at least 92%")
    trials = [(own[0], [other[1]]) for own, other in pair_with_next(pages)]
    yield measure_retrieval(f"{label}, another writer", trials, "at least 70%")


def measure_characters(split: str, count: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    writers = list_writers("chinese_sheets", "calibration" if split == "test" else "train")[:count]
    sheets = {"sheet4": " that training never saw"} | ({"sheet1": ""} if split == "test" else {})
    for sheet, detail in sheets.items():
        pages = pair_with_next([compose_chinese_page(texts[sheet][0], rng) for texts in writers])
        trials = [(replace(own, words=own.words[::2]), [other]) for own, other in pages]
        label = f"A Chinese character{detail}, on another writer's sheet of 100"
        yield measure_retrieval(label, trials, "at least 85%", min_length=1)


def measure_chart_rows(split: str, count: int) -> Iterator[Row]:
    pages = [
        [
            align_page(texts[text][index], text)
            for text, index in (("WOZ", 0), ("LND", -1), ("LND", 0))
        ]
        for texts in _list_csafe_writers(split, count)
    ]
    label, others = "Chart rows with the same letters", pair_with_next(pages)
    yield measure_charts(f"{label}: two texts, same writer", [(p[0], p[1]) for p in pages])
    yield measure_charts(f"{label}: two texts, two writers", [(a[0], b[1]) for a, b in others])
    yield measure_charts(f"{label}: one text, two writers", [(a[2], b[1]) for a, b in others])


# The query time comes first, while no page has been read.
PARTS = {
    "time": measure_query_time,
    "words": measure_words,
    "charts": measure_chart_rows,
    "unseen": measure_unseen_words,
    "arabic": measure_arabic_words,
    "chinese": measure_characters,
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--split", choices=("test", "calibration"), default="test")
    parser.add_argument("--writers", type=int, default=20, help="the most from each set")
    args = parser.parse_args()
    parts = (measure for name, measure in PARTS.items() if name in (args.parts or PARTS))
    print_table(row for measure in parts for row in measure(args.split, args.writers))


if __name__ == "__main__":
    main()
