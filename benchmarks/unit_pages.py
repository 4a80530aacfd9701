"""Transcribed pages, bundled populations: python -m benchmarks.unit_pages [sentence] [chinese]

`sentence` is `csafe` PHR across sessions. `chinese` is `cerug`'s free text against its fixed text,
on the characters that they share. The transcriptions are model-labelled.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.same_text import format_metrics
from benchmarks.tables import Row, print_table
from samehand.calibration.threshold import (
    compute_decision_rates,
    compute_decision_threshold,
    select_decision_log10_lr,
)
from samehand.evaluation.dataset import read_dataset, read_manifests
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.trials import BlockScorer, TrialBlock, Trials
from samehand.features.vectors import LabelledFeatures
from samehand.io.manifest import ManifestEntry
from samehand.methods.registry import get_method
from samehand.metrics.summary import compute_metrics
from samehand.population.model import Population
from training.alignment.texts import TEXTS
from training.datasets import get_manifest_path
from training.unit_data import get_sessions
from training.units.chinese_pages import FIXED_DOCUMENT, FREE_DOCUMENT, get_transcription
from training.units.trials import draw_session_block

FALSE_ACCEPT_RATES = (0.01, 0.001)
CHARACTER_DRAW_COUNT = 20
MISLABELLED_SENTENCES = {
    ("w0203", f"s0{session}_PHR_r0{repeat}")
    for session, repeat in ((1, 1), (1, 2), (2, 1), (2, 3), (3, 2), (3, 3))
}
"""The (writer, document) pairs that the manifest labels PHR, but that show LND or WOZ."""


@dataclass(frozen=True)
class TranscribedPages:
    population: Population
    labelled: LabelledFeatures

    def score_blocks(self, blocks: Sequence[TrialBlock]) -> Trials:
        scorer = BlockScorer(get_method(self.population.method), self.labelled)
        return scorer.score(blocks, self.population.statistics)

    def format_errors(self, trials: Trials) -> str:
        """The metrics of the scored pairs, then the EER with each refusal as an error."""
        ratios = self.population.compute_log10_lr(trials.scores)
        is_scored = np.isfinite(ratios.log10_lr)
        scored, overall = (
            compute_metrics(
                ratios.log10_lr[rows],
                trials.same[rows],
                trials.questioned_writers[rows],
                trials.known_writers[rows],
                self.population.bounds,
                unbounded=ratios.unbounded[rows],
                origins=trials.origins[rows],
                resamples=0,
            )
            for rows in (is_scored, slice(None))
        )
        return (
            f"{format_metrics(scored)}; {1 - is_scored.mean():.1%} refused of "
            f"{trials.same.sum():,} and {(~trials.same).sum():,} pairs, "
            f"and with them EER {overall.eer:.2%}"
        )

    def format_decisions(self, trials: Trials, rate: float) -> str:
        ratios = self.population.compute_log10_lr(trials.scores)
        rates = compute_decision_rates(
            compute_decision_threshold(self.population.validation, rate),
            rate,
            select_decision_log10_lr(ratios.log10_lr, ratios.unbounded, self.population.bounds),
            trials.same,
            trials.questioned_writers,
            trials.known_writers,
        )
        return f"false accepts {rates.false_accept:.2%}, false rejects {rates.false_reject:.1%}"

    def group_rows(self, labels: np.ndarray, is_selected: np.ndarray) -> list[np.ndarray]:
        """The selected rows of each writer and each of `labels`."""
        keys = self.labelled.writers + "/" + labels
        return [np.flatnonzero(keys == key) for key in np.unique(keys[is_selected])]


def read_transcribed_pages(
    dataset: str, split: str, method_name: str, get_text: Callable[[ManifestEntry], str | None]
) -> TranscribedPages:
    """The pages for which `get_text` has a transcription, with the sample checks of a case."""
    method = get_method(method_name)
    population = open_population(None, method)
    sets = {
        name: [replace(entry, text=text) for entry in entries if (text := get_text(entry))]
        for name, entries in read_manifests(get_manifest_path(dataset), split).items()
    }
    return TranscribedPages(population, read_dataset(sets, method, population).labelled)


def _get_sentence(entry: ManifestEntry) -> str | None:
    is_mislabelled = (entry.writer, entry.document) in MISLABELLED_SENTENCES
    return TEXTS["PHR"] if entry.text == "PHR" and not is_mislabelled else None


def measure_sentence(split: str) -> Iterator[Row]:
    """Every sentence is questioned against each sentence, or each session, of another session."""
    pages = read_transcribed_pages("csafe", split, "same-text", _get_sentence)
    documents = pages.labelled.documents
    sessions = get_sessions("csafe", documents)
    for name, known_labels, target in (("one", documents, "1%"), ("three", sessions, "0.5%")):
        trials = pages.score_blocks(
            [
                TrialBlock(
                    pages.group_rows(documents, sessions == session),
                    pages.group_rows(known_labels, sessions != session),
                )
                for session in np.unique(sessions)
            ]
        )
        yield f"The sentence, {name} known", pages.format_errors(trials), f"EER at most {target}"
        for rate in FALSE_ACCEPT_RATES:
            yield (
                f"Asking for {rate:.1%}",
                pages.format_decisions(trials, rate),
                "as asked or fewer",
            )


def measure_chinese(split: str) -> Iterator[Row]:
    for method_name in ("negative-samples", "same-text"):
        pages = read_transcribed_pages(
            "cerug", split, method_name, lambda e: get_transcription(e.writer, e.document)
        )
        documents, units = pages.labelled.documents, pages.labelled.features.units
        sides = (
            pages.group_rows(documents, documents == d) for d in (FREE_DOCUMENT, FIXED_DOCUMENT)
        )
        trials = pages.score_blocks([TrialBlock(*sides)])
        median = np.median(np.exp(trials.scores.quality_measures[:, 0]))
        yield f"`{method_name}`, all (median {median:.0f})", pages.format_errors(trials), ""
        shared = set(units[documents == FIXED_DOCUMENT].tolist())
        if method_name == "negative-samples":
            shared &= set(pages.population.statistics["units"].tolist())
        rng = np.random.default_rng(0)
        for count in (1, 5):
            options = {"units": shared, "unit_count": count}
            blocks = [
                draw_session_block(pages.labelled, documents, FREE_DOCUMENT, 1, rng, **options)
                for _ in range(CHARACTER_DRAW_COUNT)
            ]
            yield f"`{method_name}`, {count}", pages.format_errors(pages.score_blocks(blocks)), ""


def main() -> None:
    parts = {"sentence": measure_sentence, "chinese": measure_chinese}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    print_table(row for name in args.parts or parts for row in parts[name](args.split))


if __name__ == "__main__":
    main()
