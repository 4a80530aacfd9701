"""Alignment from gaps and widths alone, for the scripts whose letters are not recognized.

Gaps and widths are in letter heights. The constants were chosen on calibration writers, with their
true texts and with words inserted, deleted and shuffled.
"""

from collections.abc import Sequence

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.ink import Ink
from samehand.segmentation.gaps import LineComponent, extract_line_components, measure_gaps
from samehand.segmentation.lattice import (
    LINE_END_LOG_ODDS,
    Lattice,
    align_tokens,
    compute_span_weights,
    enumerate_spans,
)
from samehand.segmentation.text import Token
from samehand.segmentation.trimming import is_underline

MAX_COMPONENTS = 1200
MIN_POSTERIOR = 0.9
MIN_EXACT_PROBABILITY = 0.5
MIN_LOG_LIKELIHOOD_RATIO = -2.5
MIN_CONFIDENT_FRACTION = 0.5
MIN_TOKENS_WITH_MERGE = 15
MERGED_GAP_RATIO = 0.75
"""Relative to the median space."""
MAX_DOT_LETTERS = 0.6
MAX_DOT_DISTANCE_LETTERS = 0.5
MAX_COMPONENTS_PER_WORD = 40
PRIOR_ROOT_GAPS = np.array([0.55, 1.25])
"""Square roots of the gap within a word, and between words."""
SEPARABLE_GAP_RATIO = 1.5
MIN_SEPARABLE_SPACE = 0.8
SEPARABLE_ARABIC_LOGISTIC = (16, 0.55)
ARABIC_LOGISTIC = (5, 0.7)
"""Steepness and midpoint, over gaps relative to the median space."""
MIN_ARABIC_SPACE = 0.4
ARABIC_LOG_ODDS_RANGE = (-8, 8)
ROOT_GAP_LOWER_MARGIN = 0.3
ROOT_GAP_UPPER_MARGIN = 0.5
PRIOR_SIGMA = 0.2
PRIOR_SPACE_FRACTION = 0.35
EM_ITERATIONS = 20
MAX_EXPONENT = 30
MEAN_PSEUDOCOUNT = 1.5
SIGMA_PSEUDOCOUNT = 5
FRACTION_PSEUDOCOUNT = 3
MIXTURE_LOG_ODDS_SCALE = 0.7
MIXTURE_LOG_ODDS_RANGE = (-12, 8)
WORD_SIGMA = 0.1
SHORT_WORD_SIGMA = 0.17
MIN_TOKEN_WIDTH = 0.4
PUNCTUATION_SIGMA = 0.7
ARABIC_EXTRA_SIGMA = 0.12
BACKGROUND_SIGMA = 0.38
BACKGROUND_LIKELIHOOD_FLOOR = 0.05
"""Every sigma above, from `WORD_SIGMA` on, is the scale of a log width."""
EXTRA_COMPONENT_ODDS = 0.45
MISSING_COMPONENT_ODDS = 0.2
SUBWORD_LIKELIHOOD_FLOOR = 0.1


def align_by_spacing(
    lines: Sequence[Ink], tokens: Sequence[Token], size_px: float, *, right_to_left: bool
) -> tuple[list[list[LineComponent]], np.ndarray] | Diagnostic:
    """Each token's components and its confidence, or why the text does not match.

    Widths cannot locate a missing or extra word, so the text must match exactly.
    """
    components = extract_line_components(lines, right_to_left=right_to_left)
    if len(components) > MAX_COMPONENTS:
        return Diagnostic("text.excess_ink", unit=" ".join(token.unit for token in tokens))
    components = [part for part in components if not is_underline(part, size_px)] or components
    min_extent_px = min(MAX_DOT_LETTERS * size_px, max(part.extent_px for part in components))
    dots = [component for component in components if component.extent_px < min_extent_px]
    components = [component for component in components if component.extent_px >= min_extent_px]
    gaps = measure_gaps(components) / size_px
    log_odds = _compute_space_log_odds(gaps, tokens)
    alignment = align_tokens(_build_lattice(components, log_odds, tokens, size_px))
    is_merged = _detect_merged_spans(gaps, alignment.spans)
    is_merged &= np.diff(alignment.spans)[:, 0] > [token.subword_count for token in tokens]
    confidences = alignment.posteriors * ~is_merged
    if (
        # Two merged words shift the rest, which only many words of varied width reveal.
        (is_merged.any() and len(tokens) < MIN_TOKENS_WITH_MERGE)
        or alignment.exact_probability < MIN_EXACT_PROBABILITY
        or alignment.log_likelihood_ratio < MIN_LOG_LIKELIHOOD_RATIO
        or np.mean(confidences >= MIN_POSTERIOR) < MIN_CONFIDENT_FRACTION
    ):
        segment_count = int(np.count_nonzero(log_odds > 0))
        if segment_count == len(tokens):
            return Diagnostic("text.poor_alignment", token_count=len(tokens), unit_type="word")
        return Diagnostic(
            "text.count_mismatch",
            segment_count=segment_count,
            token_count=len(tokens),
            unit_type="word",
        )
    groups = [components[start:end] for start, end in alignment.spans]
    _assign_dots(dots, groups, size_px)
    return groups, confidences


def _detect_merged_spans(gaps: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Flag the spans with an inner gap about as wide as the spaces between spans."""
    spaces = gaps[spans[:, 1] - 1]
    if np.isinf(spaces).all():
        return np.zeros(len(spans), bool)
    max_inner_gaps = np.array([gaps[start : end - 1].max(initial=-np.inf) for start, end in spans])
    return max_inner_gaps > MERGED_GAP_RATIO * np.median(spaces[np.isfinite(spaces)])


def _assign_dots(
    dots: Sequence[LineComponent], groups: list[list[LineComponent]], size_px: float
) -> None:
    """Append each dot to the nearest group on its line. Distant specks are dropped."""
    lines = np.array([group[0].line for group in groups])
    starts = np.array([min(component.x.min() for component in group) for group in groups])
    ends = np.array([max(component.x.max() for component in group) for group in groups])
    for dot in dots:
        centre_x = dot.x.mean()
        distances = np.where(
            lines == dot.line, np.maximum(starts - centre_x, centre_x - ends), np.inf
        )
        if distances.min() < MAX_DOT_DISTANCE_LETTERS * size_px:
            groups[distances.argmin()].append(dot)


def _compute_space_log_odds(gaps: np.ndarray, tokens: Sequence[Token]) -> np.ndarray:
    """Return the log odds that each gap is a word boundary."""
    inner = np.isfinite(gaps)
    log_odds = np.full(len(gaps), LINE_END_LOG_ODDS)
    if not inner.any():
        return log_odds
    ranked = np.sort(gaps[inner])[::-1]
    space_count = max(1, len(tokens) - int(np.count_nonzero(~inner)))
    median_space = np.median(ranked[:space_count])
    if any(token.subword_count for token in tokens):
        # Arabic intra-word gaps are nearly as wide as spaces. Where the two are separable
        # nevertheless, a steeper logistic gives gaps more weight than widths.
        is_separable = space_count < len(ranked) and ranked[space_count - 1] > max(
            SEPARABLE_GAP_RATIO * ranked[space_count], MIN_SEPARABLE_SPACE
        )
        steepness, midpoint = SEPARABLE_ARABIC_LOGISTIC if is_separable else ARABIC_LOGISTIC
        relative_gaps = gaps[inner] / max(median_space, MIN_ARABIC_SPACE)
        log_odds[inner] = (steepness * (relative_gaps - midpoint)).clip(*ARABIC_LOG_ODDS_RANGE)
    else:
        log_odds[inner] = _compute_mixture_log_odds(gaps[inner])
    return log_odds


def _compute_mixture_log_odds(gaps: np.ndarray) -> np.ndarray:
    """Fit a two-Gaussian mixture to the root gaps by EM, without the transcription."""
    roots = np.sign(gaps) * np.sqrt(np.abs(gaps))
    roots = roots.clip(
        PRIOR_ROOT_GAPS[0] - ROOT_GAP_LOWER_MARGIN, PRIOR_ROOT_GAPS[1] + ROOT_GAP_UPPER_MARGIN
    )
    means, sigma, space_fraction = PRIOR_ROOT_GAPS, PRIOR_SIGMA, PRIOR_SPACE_FRACTION
    for _ in range(EM_ITERATIONS):
        odds = np.diff(means) * (roots - means.mean()) / sigma**2 + np.log(
            space_fraction / (1 - space_fraction)
        )
        responsibilities = 1 / (1 + np.exp(-odds.clip(-MAX_EXPONENT, MAX_EXPONENT)))
        weights = np.stack([1 - responsibilities, responsibilities])
        # Pseudocounts keep a short line from splitting one mode into two.
        means = (weights @ roots + MEAN_PSEUDOCOUNT * PRIOR_ROOT_GAPS) / (
            weights.sum(axis=1) + MEAN_PSEUDOCOUNT
        )
        squares = (weights * (roots - means[:, None]) ** 2).sum()
        sigma = np.sqrt(
            (squares + SIGMA_PSEUDOCOUNT * PRIOR_SIGMA**2) / (len(roots) + SIGMA_PSEUDOCOUNT)
        )
        space_fraction = (responsibilities.sum() + FRACTION_PSEUDOCOUNT * PRIOR_SPACE_FRACTION) / (
            len(roots) + FRACTION_PSEUDOCOUNT
        )
    return (MIXTURE_LOG_ODDS_SCALE * odds).clip(*MIXTURE_LOG_ODDS_RANGE)


def _build_lattice(
    components: Sequence[LineComponent],
    log_odds: np.ndarray,
    tokens: Sequence[Token],
    size_px: float,
) -> Lattice:
    lefts = np.array([component.x.min() for component in components]) / size_px
    rights = np.array([component.x.max() + 1 for component in components]) / size_px
    line_count = np.count_nonzero(log_odds == LINE_END_LOG_ODDS)
    spans = enumerate_spans(components, MAX_COMPONENTS_PER_WORD)
    widths = np.array([rights[start:end].max() - lefts[start:end].min() for start, end in spans])
    token_widths = np.array([token.width for token in tokens])
    boundaries = np.sort(np.argsort(-log_odds, kind="stable")[: max(len(tokens), line_count)]) + 1
    segment_widths = [
        rights[start:end].max() - lefts[start:end].min()
        for start, end in zip([0, *boundaries], boundaries, strict=False)
    ]
    expected = token_widths * sum(segment_widths) / token_widths.sum()
    sigmas = np.where(
        [bool(token.unit) for token in tokens],
        WORD_SIGMA + SHORT_WORD_SIGMA / token_widths.clip(MIN_TOKEN_WIDTH),
        PUNCTUATION_SIGMA,
    )
    sigmas += ARABIC_EXTRA_SIGMA * np.array([token.subword_count > 0 for token in tokens])
    log_widths = np.log(expected)
    background = (
        compute_width_likelihood(
            widths, np.exp(log_widths.mean()), np.hypot(log_widths.std(), BACKGROUND_SIGMA)
        )
        + BACKGROUND_LIKELIHOOD_FLOOR
    )
    likelihood_ratios = (
        compute_width_likelihood(widths, expected[:, None], sigmas[:, None]) / background
    )
    likelihood_ratios *= _compute_subword_ratios(np.ptp(spans, axis=1), tokens)
    return Lattice(components, spans, compute_span_weights(spans, log_odds), likelihood_ratios)


def _compute_subword_ratios(counts: np.ndarray, tokens: Sequence[Token]) -> np.ndarray:
    """Likelihood ratios of component `counts`: Arabic spelling determines the subword count."""
    subword_counts = np.array([token.subword_count for token in tokens])[:, None]
    if not subword_counts.any():
        return np.ones(1)
    # Broken strokes and merged dots add components more often than touching subwords remove them.
    likelihoods = np.where(
        counts >= subword_counts, EXTRA_COMPONENT_ODDS, MISSING_COMPONENT_ODDS
    ) ** np.abs(counts - subword_counts)
    likelihoods += SUBWORD_LIKELIHOOD_FLOOR
    return np.where(
        subword_counts > 0, likelihoods / likelihoods[subword_counts[:, 0] > 0].mean(axis=0), 1
    )


def compute_width_likelihood(
    widths: np.ndarray, expected: np.ndarray | float, sigma: np.ndarray | float
) -> np.ndarray:
    """Density of the log width under Student's t with 8 degrees of freedom, to allow outliers."""
    return 0.387 / sigma * (1 + (np.log(widths / expected) / sigma) ** 2 / 8) ** -4.5
