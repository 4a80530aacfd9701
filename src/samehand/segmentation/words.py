"""Segment a page into the words or characters of its transcription."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.ink import Ink
from samehand.segmentation.characters import build_character_lattices
from samehand.segmentation.gaps import LineComponent
from samehand.segmentation.lattice import INDEL_ODDS, Lattice, align_tokens
from samehand.segmentation.letters import build_letter_lattice, is_latin
from samehand.segmentation.lines import crop_ink, segment_lines
from samehand.segmentation.spacing import align_by_spacing
from samehand.segmentation.strips import render_strips
from samehand.segmentation.text import Token, is_right_to_left, tokenize_text
from samehand.segmentation.trimming import trim_word

logger = logging.getLogger(__name__)

MAX_UNITS = 500
MAX_UNREAD_UNITS = 150
"""For the scripts that are aligned by spacing alone."""
MAX_LINE_LETTERS = {"word": 8000, "character": 3000}
"""The total length of the lines, in letter sizes, which bounds the size of the lattice."""
# Chosen on calibration writers, with their true texts and with words added, dropped and changed.
SUBSTITUTION_ODDS = 0.05
MIN_CONFIDENCE = 0.9
MIN_DRAWN_POSTERIOR = 0.5
MIN_MATCHED_FRACTION = 0.5
"""Of the text's units, and of the page's ink."""
MAX_REPETITIONS = 6
MAX_UNREPEATED_INK_FRACTION = 0.75


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The units of one page.

    Attributes:
        units: the confidently aligned words or characters, in reading order.
        uncertain_units: those of the others that have a probable position.
        mismatch: why the transcription does not match; then `uncertain_units` is the lines.
        token_indices, confidences: for each of `units`, its index in `tokenize_text(text)` and
            the probability that it is that token.
        omitted_units: the words or characters of the text that `units` lacks.
        is_read: whether the shapes of the letters were checked, and not only the spacing.
    """

    units: Sequence[Ink]
    uncertain_units: Sequence[Ink]
    mismatch: Diagnostic | None = None
    token_indices: Sequence[int] = ()
    confidences: Sequence[float] = ()
    omitted_units: Sequence[str] = ()
    is_read: bool = True


def segment_words(ink: Ink, text: str) -> Segmentation:
    """Align `text` to `ink`. Latin letters and Chinese characters are checked by their shapes."""
    tokens = tokenize_text(text)
    in_cells = any(token.is_character for token in tokens)
    is_read = in_cells or (is_latin(tokens) and not is_right_to_left(text))
    lines, size_px = segment_lines(ink), ink.skeleton.size_px
    max_count = MAX_UNITS if is_read else MAX_UNREAD_UNITS
    line_length_px = sum(line.mask.shape[1] for line in lines)
    unit_type = "character" if in_cells else "word"
    if len(tokens) > max_count or line_length_px > MAX_LINE_LETTERS[unit_type] * size_px:
        return Segmentation(
            [], lines, Diagnostic("text.too_long", max_count=max_count, unit_type=unit_type)
        )
    if in_cells:
        candidates = []
        for rows, lattice in build_character_lattices(ink, lines, tokens):
            candidates.append(segment_lattice(lattice, rows, tokens, size_px))
            if not candidates[-1].mismatch:
                return candidates[-1]
        return candidates[0]
    if is_read:
        lattice = build_letter_lattice(lines, render_strips(ink, lines), tokens)
        return segment_lattice(lattice, lines, tokens, size_px)
    aligned = align_by_spacing(lines, tokens, size_px, right_to_left=is_right_to_left(text))
    if isinstance(aligned, Diagnostic):
        return Segmentation([], lines, aligned)
    groups, confidences = aligned
    segmentation = _crop_units(dict(enumerate(groups)), confidences, lines, tokens, size_px)
    return replace(segmentation, is_read=False)


def segment_lattice(
    lattice: Lattice, lines: Sequence[Ink], tokens: Sequence[Token], size_px: float
) -> Segmentation:
    """Keep the tokens that match, and refuse a text that accounts for too little of the page.

    A page may repeat the whole text, as an enrolment form does.
    """
    is_unit = np.array([bool(token.unit) for token in tokens])
    areas = np.cumsum([0, *(len(piece.rows) for piece in lattice.pieces)])
    max_count = min(MAX_REPETITIONS, len(lattice.pieces) // len(tokens), MAX_UNITS // len(tokens))
    repeated = (
        replace(lattice, likelihood_ratios=np.tile(lattice.likelihood_ratios, (count, 1)))
        for count in range(1, max(1, max_count) + 1)
    )
    alignment = align_tokens(next(repeated), SUBSTITUTION_ODDS)
    while alignment.ink_fraction < MAX_UNREPEATED_INK_FRACTION and (longer := next(repeated, None)):
        candidate = align_tokens(longer, SUBSTITUTION_ODDS)
        # Any words gain this much by no longer counting as insertions.
        if candidate.log_weight <= alignment.log_weight - len(tokens) * np.log(INDEL_ODDS):
            break
        alignment = candidate
    count = len(alignment.spans) // len(tokens)
    is_unit, ratios = np.tile(is_unit, count), np.exp(alignment.token_log_ratios)
    confidences = alignment.posteriors * ratios / (ratios + SUBSTITUTION_ODDS)
    is_matched = confidences >= MIN_CONFIDENCE
    token_fraction = is_matched[is_unit].mean()
    ink_fraction = np.ptp(areas[alignment.spans[is_matched]], axis=1).sum() / areas[-1]
    logger.debug("Matched %.2f of the text and %.2f of the ink", token_fraction, ink_fraction)
    if min(token_fraction, ink_fraction) < MIN_MATCHED_FRACTION:
        mismatch = Diagnostic(
            "text.few_matches" if token_fraction < MIN_MATCHED_FRACTION else "text.untranscribed",
            matched_count=int(is_matched[is_unit].sum()),
            token_count=int(is_unit.sum()),
            unit_type="character" if any(token.is_character for token in tokens) else "word",
        )
        return Segmentation([], lines, mismatch)
    groups = {
        index: lattice.pieces[start:end]
        for index, (start, end) in enumerate(alignment.spans.tolist())
        if alignment.posteriors[index] > MIN_DRAWN_POSTERIOR
    }
    return _crop_units(groups, confidences, lines, tokens, size_px)


def _crop_units(
    groups: dict[int, Sequence[LineComponent]],
    confidences: np.ndarray,
    lines: Sequence[Ink],
    tokens: Sequence[Token],
    size_px: float,
) -> Segmentation:
    """`groups` and `confidences` are indexed by token, through all repetitions of `tokens`."""
    units, uncertain_units, indices, kept_confidences, omitted_units = [], [], [], [], []
    for position, confidence in enumerate(confidences.tolist()):
        index = position % len(tokens)
        if not (token := tokens[index]).unit:
            continue
        if confidence < MIN_CONFIDENCE:
            omitted_units.append(token.unit)
        if position not in groups:
            continue
        word = LineComponent.concatenate(groups[position])
        if not token.is_character:
            word = trim_word(word, token, tokens[index - 1], size_px)
        ink = replace(crop_ink(lines[word.line], word.rows, word.columns), unit=token.unit)
        if confidence < MIN_CONFIDENCE:
            uncertain_units.append(ink)
        else:
            units.append(ink)
            indices.append(index)
            kept_confidences.append(confidence)
    return Segmentation(units, uncertain_units, None, indices, kept_confidences, omitted_units)
