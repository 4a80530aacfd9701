"""The result of one search."""

from dataclasses import dataclass, field
from typing import Any

from samehand.calibration.search_verdict import (
    CANDIDATE,
    FALSE_POSITIVE_IDENTIFICATION_RATE,
    MIN_CANDIDATE_LOG10_LR,
    PROBABLY_NONE,
    UNDECIDED,
)
from samehand.calibration.verbal_scale import CAUTION, format_lr, format_verbal_support
from samehand.collection.database import Collection
from samehand.collection.pages import StoredPage
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count, format_percent
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.evaluation.samples import Sample
from samehand.population.model import DECIMALS, Population
from samehand.workflows.result import COMPARED, REFUSED, format_refusal, format_warnings

_HEADLINES = {
    CANDIDATE: "The best match stands out, even among {}: {name}.",
    UNDECIDED: "Undecided: among {}, the best match is a lead and no more.",
    PROBABLY_NONE: "Probably none of these: the writer was not found among {}.",
}
_CAPPED_HEADLINE = "A lead: the best match is as strong as can be shown, but {} were tried."


@dataclass(frozen=True)
class Match:
    """A page, or all the pages of one labelled writer, against the questioned writing.

    Attributes:
        stored: the page; for a writer, the best of their `pages`.
        log10_lr: of this comparison alone; None where a writer's pages cannot be pooled.
        log10_allowance: the penalty for selection among all pages or all writers.
        log10_cohort_offset: by how much this collection's strangers outscore the population's,
            against either side. The ranking and the verdict allow for it; the ratios do not.
    """

    stored: StoredPage
    score: float | None
    log10_lr: float | None
    log10_allowance: float
    pages: int = 1
    reason: Diagnostic | None = None
    log10_cohort_offset: float = 0.0

    @property
    def path(self) -> str:
        return self.stored.path

    @property
    def page(self) -> int:
        return self.stored.page

    @property
    def writer(self) -> str | None:
        return self.stored.writer

    @property
    def log10_lr_after_search(self) -> float | None:
        """A positive `log10_lr` plus the search penalty, clamped at 0. Others are unchanged."""
        if self.log10_lr is None or self.log10_lr <= 0:
            return self.log10_lr
        return max(round(self.log10_lr + self.log10_allowance, DECIMALS), 0.0)

    @property
    def verbal(self) -> str | None:
        return None if self.log10_lr is None else format_verbal_support(self.log10_lr)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.stored.to_dict(),
            "score": self.score,
            "log10_lr": self.log10_lr,
            "verbal": self.verbal,
            "log10_allowance": self.log10_allowance,
            "log10_cohort_offset": self.log10_cohort_offset,
            "log10_lr_after_search": self.log10_lr_after_search,
        }


@displayable()
@dataclass(frozen=True, eq=False)
class SearchResult:
    """The best-scoring pages and writers, with their LRs corrected for the search size.

    Attributes:
        searched: the pages that the matches were picked from; `searched_writers` likewise.
        copies: pages that show the questioned writing itself. They are no evidence, nor matches.
        collection_log10_lr: "the writer is in the collection" against "the writer is not".
        verdict: `candidate`, `undecided` or `probably none`.
        held_down: whether a bound caps some LR, and so the collection's too.
        reason: why the search is refused, with the remedy; None if it was made.
    """

    collection: Collection
    questioned: Sample = field(repr=False)
    population: Population = field(repr=False)
    matches: tuple[Match, ...] = ()
    writers: tuple[Match, ...] = ()
    copies: tuple[StoredPage, ...] = ()
    searched: int = 0
    searched_writers: int = 0
    collection_log10_lr: float | None = None
    verdict: str | None = None
    held_down: bool = False
    reason: Diagnostic | None = None
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def outcome(self) -> str:
        return REFUSED if self.reason else COMPARED

    @property
    def inputs(self) -> list[object]:
        """The inputs that an output must not overwrite."""
        pages = [*(match.stored for match in (*self.matches, *self.writers)), *self.copies]
        inputs = [self.collection, self.questioned.source, self.population.name]
        return [*inputs, *(page.path for page in pages)]

    @property
    def summary(self) -> str:
        if self.verdict is None:
            return format_refusal(self.reason, API_TERMS)
        is_capped = self.verdict == UNDECIDED and self.held_down
        return (_CAPPED_HEADLINE if is_capped else _HEADLINES[self.verdict]).format(
            format_count(self.searched, "page"), name=self.matches[0].stored.format_line()
        )

    @property
    def explanation(self) -> list[str]:
        """The verdict's grounds, in plain sentences."""
        if self.collection_log10_lr is None or (best := self.matches[0].log10_lr) is None:
            return []
        single_lr_sentence = (
            f"The best page has a ratio of {format_lr(best)} on its own: "
            f"{format_verbal_support(best)}."
        )
        if self.verdict == CANDIDATE and self.collection_log10_lr < MIN_CANDIDATE_LOG10_LR:
            rate = format_percent(FALSE_POSITIVE_IDENTIFICATION_RATE)
            return [
                single_lr_sentence,
                "It leads this collection's other pages by a margin that a stranger reaches in at "
                f"most {rate} of searches of this size. Confirm it with other writing by that "
                "person.",
            ]
        if self.verdict == UNDECIDED and self.collection_log10_lr >= MIN_CANDIDATE_LOG10_LR:
            return [
                single_lr_sentence,
                "But this collection's writers are so alike that a stranger among them could "
                "reach it. Confirm it with other writing by that person.",
            ]
        if self.verdict == UNDECIDED and self.held_down:
            return [
                single_lr_sentence,
                "The calibration supports no more, which is too little to outweigh a search of "
                "this size. Confirm it with other writing by that person.",
            ]
        support = format_verbal_support(self.collection_log10_lr)
        strength, _, _ = support.partition(" for ")
        proposition = "that" if self.collection_log10_lr > 0 else "the writer being absent"
        verbal = support if support == format_verbal_support(0) else f"{strength} for {proposition}"
        return [
            single_lr_sentence,
            "Allowing for the size of the search, the ratio for the writer being anywhere in the "
            f"collection is {format_lr(self.collection_log10_lr)}: {verbal}.",
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "reason": self.reason,
            "reason_code": self.reason.code if self.reason else None,
            "verdict": self.verdict,
            "statement": " ".join([self.summary, *self.explanation]),
            "searched": self.searched,
            "searched_writers": self.searched_writers,
            "collection_log10_lr": self.collection_log10_lr,
            "held_down": self.held_down,
            "bounds": list(self.population.bounds),
            "matches": [match.to_dict() for match in self.matches],
            "writers": [
                {
                    **match.to_dict(),
                    "manifest": match.stored.manifest,
                    "pages": match.pages,
                    "reason": match.reason,
                    "reason_code": match.reason.code if match.reason else None,
                }
                for match in self.writers
            ],
            "copies": [page.to_dict() for page in self.copies],
            "warnings": list(self.warnings),
            "diagnostics": serialize_diagnostics(self.reason, self.warnings),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        summary = format_refusal(self.reason, terms) if self.reason else self.summary
        lines = [summary, *self.explanation]
        if self.writers:
            lines += _format_table_header(f"Writer, of {self.searched_writers:,}")
            for rank, match in enumerate(self.writers, 1):
                pages = format_count(match.pages, "page")
                remark = f": {match.reason.reword(terms)}" if match.reason else ""
                lines.append(_format_row(rank, match, f"{match.writer} ({pages}){remark}"))
        if self.matches:
            lines += _format_table_header(f"Page, of {self.searched:,}")
            for rank, match in enumerate(self.matches, 1):
                lines.append(_format_row(rank, match, match.stored.format_line(terms)))
            lines += ["", CAUTION]
        return lines + format_warnings(self.warnings, terms)


def _format_table_header(heading: str) -> list[str]:
    return ["", f"Rank  Ratio alone  After search  {heading}"]


def _format_row(rank: int, match: Match, name: str) -> str:
    single_lr, corrected_lr = (
        REFUSED if ratio is None else format_lr(ratio)
        for ratio in (match.log10_lr, match.log10_lr_after_search)
    )
    return f"{rank:>4} {single_lr:>12} {corrected_lr:>13}  {name}"
