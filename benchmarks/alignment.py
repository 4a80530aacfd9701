"""Alignment of texts to test writers' pages: `python -m benchmarks.alignment [PART]`."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

import cv2
import numpy as np

from benchmarks.tables import Row, print_table
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import pack_ink
from samehand.io.manifest import read_manifest
from samehand.segmentation.gaps import LineComponent
from samehand.segmentation.lines import crop_ink, get_crop_offset, segment_lines
from samehand.segmentation.spacing import align_by_spacing
from samehand.segmentation.text import tokenize_text
from samehand.segmentation.words import Segmentation, segment_words
from training.alignment.texts import TEXTS
from training.datasets import RUNS_DIRECTORY, get_manifest_path
from training.free_text.documents import Document, clean_image, load_cached_documents

MIN_IOU = 0.8
"""Of two cuts' ink, above which they show one word."""
ORACLE_POSTERIOR = 0.99
MAX_WRITERS = 27
ALTERED_PAGE_COUNT = 12
SHEET_SHAPE, TILE_PX = (20, 10), (60, 190)
UNSEEN_SETS = {"english2-test": "icdar2013", "chinese1": "cerug"}
"""Texts that went into neither the letter network nor the character templates."""


def _read_test_documents(text: str) -> Iterator[Document]:
    dataset = UNSEEN_SETS.get(text, "csafe")
    entries = read_manifest(get_manifest_path(dataset), ["test"])
    entries = [entry for entry in entries if entry.text == text.removesuffix("-test")]
    writers = sorted({entry.writer for entry in entries})[:MAX_WRITERS]
    for entry in entries:
        if entry.writer in writers:
            # A page that cleaning refuses becomes one dot, and so counts as refused.
            ink = next(clean_image(entry.path), Ink(np.ones((1, 1), bool)))
            yield Document(dataset, "test", entry.writer, entry.document, text, "", pack_ink(ink))


@cache
def align_test_pages(text: str) -> list[tuple[Document, Segmentation]]:
    documents = load_cached_documents(f"test-{text}", partial(_read_test_documents, text))
    return [(document, segment_words(document.ink, TEXTS[text])) for document in documents]


def average_by_writer(documents: Sequence[Document], values: Sequence[float]) -> float:
    groups = defaultdict(list)
    for document, value in zip(documents, values, strict=True):
        groups[document.writer].append(value)
    return float(np.mean([np.mean(group) for group in groups.values()]))


def compute_iou(first: Ink, second: Ink, page: Ink) -> float:
    pixels = [
        (np.argwhere(ink.mask) + get_crop_offset(ink, page)[::-1]) @ (page.mask.shape[1], 1)
        for ink in (first, second)
    ]
    shared_count = np.isin(*pixels).sum()
    return shared_count / (sum(map(len, pixels)) - shared_count)


def _compare_with_spacing(page: Ink, segmentation: Segmentation, text: str) -> Iterator[bool]:
    """For each word whose position the gaps alone settle, whether the cut agrees with them."""
    lines = segment_lines(page)
    oracle = align_by_spacing(
        lines, tokenize_text(text), page.skeleton.size_px, right_to_left=False
    )
    if not isinstance(oracle, Diagnostic):
        for unit, index in zip(segmentation.units, segmentation.token_indices, strict=True):
            if oracle[1][index] > ORACLE_POSTERIOR:
                word = LineComponent.concatenate(oracle[0][index])
                expected = crop_ink(lines[word.line], word.rows, word.columns)
                yield compute_iou(unit, expected, page) > MIN_IOU


def _holds_other_text(document: Document, segmentation: Segmentation) -> bool:
    """Some `csafe` files have the label of another of its texts."""
    others = {"PHR", "LND", "WOZ"} - {document.text} if document.dataset == "csafe" else ()
    return bool(segmentation.mismatch) and any(
        not segment_words(document.ink, TEXTS[other]).mismatch for other in others
    )


def measure_true_texts() -> Iterator[Row]:
    for text in ("PHR", "LND", "WOZ", *UNSEEN_SETS):
        pages = align_test_pages(text)
        mislabelled = [page[0] for page in pages if _holds_other_text(*page)]
        names = ", ".join(f"{document.writer} {document.name}" for document in mislabelled)
        yield f"`{text}`: refused for holding another text, and not counted", names or "none", ""
        pages = [page for page in pages if page[0] not in mislabelled]
        documents, segmentations = zip(*pages, strict=True)
        unit_count = sum(bool(token.unit) for token in tokenize_text(TEXTS[text]))
        refused = average_by_writer(documents, [bool(s.mismatch) for s in segmentations])
        aligned = average_by_writer(documents, [len(s.units) / unit_count for s in segmentations])
        yield f"`{text}`: pages refused, of {len(documents)}", f"{refused:.1%}", ""
        yield f"`{text}`: units aligned", f"{aligned:.1%}", "at least 85%"
        if text == "PHR":
            for count, target in ((2, "at most 3%"), (7, "")):
                by_writer = defaultdict(list)
                for document, segmentation in zip(documents, segmentations, strict=True):
                    by_writer[document.writer].append(not segmentation.mismatch)
                rate = 1 - np.mean([np.mean(usable) ** count for usable in by_writer.values()])
                yield f"`PHR`: cases of {count} samples with one refused", f"{rate:.1%}", target
        elif text != "chinese1":
            checks = [
                agrees
                for document, segmentation in align_test_pages(text)[::2]
                for agrees in _compare_with_spacing(document.ink, segmentation, TEXTS[text])
            ]
            measure = f"`{text}`: agree with the gaps, of {len(checks)} words that those settle"
            yield measure, f"{np.mean(checks):.2%}", "at least 99%"


def _replace_units(units: Sequence[str], rng: np.random.Generator) -> list[str]:
    """For each of `units`, another of the same script and the nearest length."""
    pool = sorted({token.unit for text in TEXTS.values() for token in tokenize_text(text)} - {""})

    def replace_unit(unit: str) -> str:
        others = [o for o in pool if o.lower() != unit.lower() and o.isascii() == unit.isascii()]
        return min(rng.permutation(others).tolist(), key=lambda other: abs(len(other) - len(unit)))

    return [replace_unit(unit) if unit else "," for unit in units]


def measure_wrong_texts() -> Iterator[tuple[str, ...]]:
    rng = np.random.default_rng(0)
    for text in ("PHR", "LND", *UNSEEN_SETS):
        units = [token.unit for token in tokenize_text(TEXTS[text])]
        pages = [pair for pair in align_test_pages(text) if not pair[1].mismatch]
        pages = pages if text == "PHR" else pages[:: max(1, len(pages) // ALTERED_PAGE_COUNT)]
        refused, shuffled, paired, kept = [], [], [], []
        for document, original in pages:
            page, others = document.ink, _replace_units(units, rng)
            refused.append(bool(segment_words(page, " ".join(others)).mismatch))
            permuted = " ".join(unit or "," for unit in rng.permutation(units))
            shuffled.append(bool(segment_words(page, permuted).mismatch))
            # In every 14 units, one is changed, one is left out and one is added.
            edits: list[tuple[int | None, str]] = []
            roles = np.resize(rng.permutation(14), len(units)).tolist()
            for index, (unit, role) in enumerate(zip(units, roles, strict=True)):
                edits += [(None, others[index - 1])] * (role == 0)
                edits += (
                    [(None, others[index])] if role == 1 else [(index, unit or ",")] * (role != 2)
                )
            edited = segment_words(page, " ".join(unit for _, unit in edits))
            found = dict(zip(edited.token_indices, edited.units, strict=True))
            expected = dict(zip(original.token_indices, original.units, strict=True))
            for position, (index, unit) in enumerate(edits):
                if index is None and unit != ",":
                    paired.append(position in found)
                elif index in expected:
                    ink = found.get(position)
                    kept.append(bool(ink) and compute_iou(ink, expected[index], page) > MIN_IOU)
        rates = (f"{np.mean(values):.1%}" for values in (refused, shuffled, paired, kept))
        yield f"`{text}`, {len(pages)} pages", *rates


def write_contact_sheet(texts: Sequence[str]) -> None:
    """Random aligned words, in groups of one text, to be checked by eye."""
    rng, (height, width) = np.random.default_rng(0), TILE_PX
    units = [unit for text in texts for _, s in align_test_pages(text) for unit in s.units]
    sheet = np.full(np.multiply(SHEET_SHAPE, TILE_PX), 255, np.uint8)
    for row, column in np.ndindex(SHEET_SHAPE):
        unit = units[rng.integers(len(units))]
        scale = min(np.divide((height - 16, width - 8), unit.mask.shape).min(), 0.8)
        image = cv2.resize(~unit.mask * np.uint8(255), None, None, scale, scale, cv2.INTER_AREA)
        tile = sheet[row * height :, column * width :]
        tile[14 : 14 + len(image), : image.shape[1]] = image
        cv2.putText(tile, unit.unit, (0, 11), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 110)
    cv2.imwrite(path := RUNS_DIRECTORY / f"aligned-{'-'.join(texts)}.png", sheet)
    print(f"Wrote {path}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["true", "wrong"], help="default: both")
    part = parser.parse_args().part
    if part != "wrong":
        print_table(measure_true_texts())
        write_contact_sheet(["LND", "WOZ"])
    if part != "true":
        header = "Other words: refused", "Shuffled: refused", "Wrong word paired", "Right word kept"
        print_table(measure_wrong_texts(), "Text", *header)


if __name__ == "__main__":
    main()
