"""The bundled `decision-fusion` on `csafe` test writers: `python -m benchmarks.enrolment [PART]`.

The questioned writing is always from another day than its writer's known samples.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import pypdfium2

from benchmarks.alignment import align_test_pages
from benchmarks.tables import Row, print_table
from samehand.evaluation.decision_study import DecisionStudy, study_decisions
from samehand.evaluation.population_loading import open_population
from samehand.features.vectors import LabelledFeatures
from samehand.io.manifest import read_manifest
from samehand.io.source import Source
from samehand.methods.decision_fusion.method import METHOD
from samehand.methods.decision_fusion.word_spaces import is_poolable
from samehand.methods.units.draws import Draw
from samehand.metrics.summary import compute_metrics
from samehand.workflows.verify import verify
from training.alignment.texts import TEXTS
from training.alignment.words import list_words
from training.datasets import get_manifest_path
from training.decision_fusion.sessions import (
    draw_across_sessions,
    extract_word_features,
    is_sampled_word,
)
from training.enrolment_form import BOXES_PT, FORM_PATH

DRAW_COUNT = 6
UNSEEN_WORD_COUNT = 30
FORM_SCALE = 200 / 72
FORM_WRITER_COUNT = 4
BOX_FILL = 0.92
INK_LEVEL = 140
INK_QUANTILES = (0.01, 0.99)
CROP_MARGIN_PX = 40


def read_test_words(text: str, units: Sequence[str] | None = None) -> LabelledFeatures:
    words = [
        word
        for document, segmentation in align_test_pages(text)
        for word in list_words(document, document.ink, segmentation)
        if units is None or word.unit in units
    ]
    return extract_word_features(words, METHOD)


def format_ratios(draws: Sequence[Draw]) -> str:
    population, parts = open_population(None, METHOD), []
    for draw in draws:
        scores = METHOD.score_pairs(draw.questioned, draw.known, population.statistics)
        writers = np.broadcast_arrays(draw.questioned_writers[:, None], draw.known_writers)
        arrays = population.compute_log10_lr(scores).unbounded, draw.same, *writers
        parts.append([array.ravel() for array in arrays])
    unbounded, same, *writers = map(np.concatenate, zip(*parts, strict=True))
    metrics = compute_metrics(unbounded, same, *writers, population.bounds, resamples=0)
    misled = np.mean(unbounded[~same] >= 2)
    return f"EER {metrics.eer:.2%}, Cllr {metrics.cllr:.3f}, others at 100 or more {misled:.2%}"


def study_draws(draws: Sequence[Draw], rate: float) -> DecisionStudy:
    statistics = open_population(None, METHOD).statistics
    return study_decisions([(draw, statistics) for draw in draws], rate)


def format_curve(study: DecisionStudy, rates: Sequence[float]) -> str:
    return "; ".join(
        f"{point['asked']:.1%} asked: {point['false_accept']:.2%} and {1 - point['detection']:.2%}"
        for point in study.curve
        if point["asked"] in rates
    )


def measure_sentence() -> Iterator[Row]:
    labelled, rng = read_test_words("PHR"), np.random.default_rng(0)
    for references in (6, 3, 1):
        draws = [draw_across_sessions(labelled, references, rng) for _ in range(DRAW_COUNT)]
        study, name = study_draws(draws, 0.01), f"`PHR`, {references} known"
        low, high = study.intervals["false_accept"]
        yield name, format_ratios(draws), ""
        yield (
            f"{name}: false accepts and misses",
            f"{format_curve(study, (0.001, 0.01, 0.05))} (at 1%: {low:.2%} to {high:.2%})",
            "met" if study.met else "MISSED",
        )
        if references == 6:
            correlations = "{same:.2f}; {different:.2f}".format(**study.correlation_index)
            yield f"{name}: error of one word", f"{study.word_error:.1%}", ""
            yield f"{name}: correlation index, same writer; others", correlations, "paper 0.15"


def measure_other_words() -> Iterator[Row]:
    """Words that went into none of the bundled statistics; each draw takes other ones."""
    rng, sentence = np.random.default_rng(0), TEXTS["PHR"].lower()
    for text in ("LND", "WOZ"):
        units = {unit.unit for _, page in align_test_pages(text) for unit in page.units}
        unseen = [u for u in sorted(units) if is_poolable(u) and not is_sampled_word(u)]
        unseen = [unit for unit in unseen if unit.lower() not in sentence]
        unseen = rng.permutation(unseen)[:UNSEEN_WORD_COUNT].tolist()
        labelled = read_test_words(text, unseen)
        for word_count in (5, 12):
            choices = (rng.choice(unseen, word_count, False) for _ in range(2 * DRAW_COUNT))
            subsets = (labelled.take(np.isin(labelled.features.units, c)) for c in choices)
            draws = [draw_across_sessions(subset, 2, rng) for subset in subsets]
            study, name = study_draws(draws, 0.01), f"{word_count} words of `{text}`, 2 known"
            yield name, format_ratios(draws), ""
            verdict = "met" if study.met else "MISSED"
            yield f"{name}: false accepts and misses", format_curve(study, (0.01, 0.05)), verdict


def fill_form(images: Sequence[np.ndarray], *, has_print: bool = True) -> np.ndarray:
    """The form at 200 dpi with the writing of one grey image in each box, from the top."""
    with pypdfium2.PdfDocument(FORM_PATH) as pdf:
        page = np.array(pdf[0].render(FORM_SCALE).to_pil().convert("L"))
    page = page if has_print else np.full_like(page, 255)
    for image, box in zip(images, np.multiply(BOXES_PT, FORM_SCALE), strict=False):
        # Quantiles, since a distant speck would widen a bounding box.
        start, end = np.quantile(np.argwhere(image < INK_LEVEL), INK_QUANTILES, axis=0).astype(int)
        y, x = (start - CROP_MARGIN_PX).clip(0)
        height, width = end + CROP_MARGIN_PX - (y, x)
        size = box[2:] - box[:2]
        scale = min(1, *(BOX_FILL * size / (width, height)))
        crop = image[y : y + height, x : x + width]
        crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        left, top = (box[:2] + (size - crop.shape[::-1]) / 2).astype(int)
        area = page[top : top + len(crop), left : left + crop.shape[1]]
        np.minimum(area, crop, out=area)
    return page


def measure_form() -> Iterator[tuple[object, ...]]:
    """Two sheets of three sentences are known, and one sentence of a third day is questioned."""
    paths: dict[str, list[Path]] = {}
    for entry in read_manifest(get_manifest_path("csafe"), ["test"]):
        if entry.text == "PHR":
            paths.setdefault(entry.writer, []).append(entry.path)
    writers = sorted(paths)[:FORM_WRITER_COUNT]
    for known, questioned in zip(writers, [*writers[:2], *writers[:1:-1]], strict=True):
        files = paths[known][:3], paths[known][3:6], paths[questioned][6:7]
        sheets = [[cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in each] for each in files]
        cells = []
        for has_print in (True, False):
            *others, sample = (
                Source(fill_form(sheet, has_print=has_print), text=TEXTS["PHR"]) for sheet in sheets
            )
            result = verify(sample, others, method=METHOD.name, false_accept=0.01)
            cells.append(result.reason or f"{result.log10_lr:.2f}, {result.decision}")
        yield known, questioned, *cells


def main() -> None:
    parts = {
        "sentence": lambda: print_table(measure_sentence()),
        "other-words": lambda: print_table(measure_other_words()),
        "form": lambda: print_table(measure_form(), "Known", "Questioned", "On the form", "Blank"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    part = parser.parse_args().part
    for name in [part] if part else parts:
        parts[name]()


if __name__ == "__main__":
    main()
