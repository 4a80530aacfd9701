"""Remove a form's print, rules, boxes and stamps from the image of one word or signature."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.binarization import MIN_INK_DARKNESS
from samehand.imaging.components import compute_weighted_quantile, label_components
from samehand.imaging.form_lines import remove_frame
from samehand.imaging.geometry import resize_to_match
from samehand.preprocessing.forms.geometry import (
    Branches,
    dilate_mask,
    find_exact_shapes,
    split_branches,
)
from samehand.preprocessing.forms.network import compute_input_channels, segment_form
from samehand.preprocessing.forms.small_writing import find_small_writing, is_lone_phrase

# All chosen on calibration writers, bare and under the layers of `training.forms`.
MIN_CERTAIN_PROBABILITY = 0.9
CLUSTER_GAP_PX = 15
MIN_CLUSTER_AREA_PX = 400
MIN_CLUSTER_FRACTION = 0.12
"""Certain form ink in one cluster, over all ink. Bare signatures stay under 0.08."""
MIN_GLYPH_PROBABILITY = 0.6
MIN_GLYPH_COUNT = 5
MIN_RULE_PX = 200
MIN_COMPONENT_PROBABILITIES = (0.3, 0.6)
"""The mean probability of handwriting that keeps a component: far from form ink, and near it."""
MIN_BRANCH_FORM_FRACTION = 0.2
MIN_BRANCH_CERTAIN_PX = 12
MIN_PEN_BRANCH_PX = 20
JUNCTION_SIDE_PX = 7
PAPER_WINDOW_PX = (41, 41)
HUE_SIGMA_PX = 1.3
MIN_HUE_DISTANCE = 0.5
"""Blue ink lies about 1 from black."""
MIN_HUE_LEVEL = 0.25
"""Of the pen's darkness. Paler pixels have no reliable hue."""
MIN_OTHER_HUE_FRACTION = 0.05
PEN_HUE_DISTANCE, OTHER_HUE_DISTANCE = 0.35, 0.8
"""Relative to the second ink's. Between them the inks overlap, and the network decides."""
HALO_PX = 5
REMNANT_REACH_PX = 15
MIN_FRAGMENT_AREA_PX = 40
MAX_AMBIGUOUS_FRACTION = 0.12
"""Above it, most ratios move by more than 0.5 in log10."""


@dataclass(frozen=True, eq=False)
class FormInk:
    """Maps in the shape of the darkness image.

    Attributes:
        zone: bool, true on form ink and its blurred edge.
        handwriting: the probability of a pen stroke, also under form ink.
        ink: bool, true on all ink before the removal.
    """

    zone: np.ndarray
    handwriting: np.ndarray
    ink: np.ndarray

    def erase(self, darkness: np.ndarray) -> np.ndarray:
        """`darkness` with only the predicted strokes in `zone`, no darker than the pen."""
        clear = darkness[(self.handwriting > 0.5) & ~self.zone]
        pen_darkness = np.quantile(clear, 0.75) if len(clear) else 0
        strokes = (1.6 * self.handwriting - 0.35).clip(0, 1) * pen_darkness
        return np.where(self.zone, np.minimum(darkness, strokes.astype(np.uint8)), darkness)

    def remove_remnants(self, mask: np.ndarray) -> np.ndarray:
        """`mask` without the components that are left of the form."""
        components = label_components(mask.view(np.uint8))
        near = components.reduce_mean(
            components.sample_image(dilate_mask(self.zone, REMNANT_REACH_PX))
        )
        probability = components.reduce_mean(components.sample_image(self.handwriting))
        is_kept = probability > np.interp(near, (0, 1), MIN_COMPONENT_PROBABILITIES)
        is_kept &= (near < 1) | (components.area >= MIN_FRAGMENT_AREA_PX)
        return components.draw_mask(is_kept) > 0

    def compute_ambiguous_fraction(self, mask: np.ndarray) -> float:
        """The expected number of wrongly assigned ink pixels in `zone`, over the area of `mask`."""
        probability = self.handwriting[self.zone & self.ink]
        return float(np.minimum(probability, 1 - probability).sum() / np.count_nonzero(mask))


def detect_form(pixels: np.ndarray, darkness: np.ndarray, ink: np.ndarray) -> FormInk | None:
    """The form ink among the bool mask `ink`, or None for bare handwriting."""
    branches = split_branches(ink)
    seeds = dilate_mask(find_exact_shapes(branches.segments), 3)
    if not seeds.any() and is_lone_phrase(ink):
        return None
    if pixels.ndim == 3:
        pixels = _balance_white(resize_to_match(pixels, darkness), darkness > MIN_INK_DARKNESS)
    handwriting, form = segment_form(pixels, darkness)
    hue_distance = _measure_hue_distance(pixels, darkness, handwriting * (ink & ~seeds))
    is_other_hue = hue_distance > OTHER_HUE_DISTANCE
    seeds |= is_other_hue
    is_writing = find_small_writing(ink & ~dilate_mask(seeds, 3), form > 0.5)
    handwriting[is_writing], form[dilate_mask(is_writing, 3) & (is_writing | ~ink)] = 1, 0
    handwriting[seeds], form[seeds] = 0, 1
    confidence = np.minimum(form, 1 - handwriting) * ink
    is_form, is_certain = form > 0.5, confidence > MIN_CERTAIN_PROBABILITY
    clusters = cv2.connectedComponents(dilate_mask(is_form, CLUSTER_GAP_PX).view(np.uint8))[1]
    # The network also fires on a long, even stroke. Only clusters with further evidence count.
    # A line along the border is none: the features ignore it already.
    inside = remove_frame(ink)
    areas = np.bincount(clusters[is_certain & inside], minlength=clusters.max() + 1)
    is_seeded = areas > max(MIN_CLUSTER_AREA_PX, MIN_CLUSTER_FRACTION * ink.sum())
    glyphs, glyph_count = _find_glyphs(inside, confidence)
    if not (seeds.any() or is_seeded.any() or glyph_count >= MIN_GLYPH_COUNT):
        return None
    rules = _find_rules(inside & (confidence > 0.5))
    is_seeded[clusters[(seeds | glyphs | rules) & is_form]] = True
    is_form &= is_seeded[clusters]
    handwriting[ink & (clusters > 0) & ~is_seeded[clusters]] = 1
    # Within a coloured stamp, ink of the pen's hue is the pen's.
    is_coloured = _average_by_label(clusters, is_form & ink, is_other_hue) > 0.5
    is_pen_hue = is_coloured[clusters] & (hue_distance < PEN_HUE_DISTANCE) & ~seeds
    handwriting[is_pen_hue], is_certain[is_pen_hue] = 1, False
    _vote_along_branches(ink, branches, is_certain & is_form, is_form, handwriting)
    return FormInk(dilate_mask(is_form, HALO_PX), handwriting, ink)


def _balance_white(pixels: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """RGB `pixels` over the colour of the paper nearby, which a shadow or a tint changes."""
    is_paper = (~dilate_mask(ink, HALO_PX)).astype(np.float32)
    total = cv2.blur(pixels * is_paper[..., None], PAPER_WINDOW_PX)
    weight = cv2.blur(is_paper, PAPER_WINDOW_PX)[..., None]
    return (240 * pixels.astype(np.float32) * weight / (total + 1e-3)).clip(0, 255).astype(np.uint8)


def _find_rules(is_form: np.ndarray) -> np.ndarray:
    """The centres of nearly horizontal runs of `MIN_RULE_PX`."""
    thickened, kernel = dilate_mask(is_form, 5).view(np.uint8), np.ones((1, MIN_RULE_PX), np.uint8)
    return cv2.erode(thickened, kernel, borderValue=(0,)) > 0


def _find_glyphs(ink: np.ndarray, confidence: np.ndarray) -> tuple[np.ndarray, int]:
    """The connected components that are form ink as a whole, and their number."""
    components = label_components(ink.view(np.uint8))
    is_glyph = components.reduce_mean(components.sample_image(confidence)) > MIN_GLYPH_PROBABILITY
    return components.draw_mask(is_glyph) > 0, int(is_glyph.sum())


def _measure_hue_distance(
    pixels: np.ndarray, darkness: np.ndarray, handwriting: np.ndarray
) -> np.ndarray:
    """From 0 for the pen's hue to 1 for that of a second ink; NaN on paper, or without that ink."""
    undefined, is_pen = np.full(darkness.shape, np.nan, np.float32), handwriting > 0.5
    if pixels.ndim == 2 or not is_pen.any():
        return undefined
    channels = compute_input_channels(pixels, darkness)
    # JPEG stores colour at half the resolution, so hue is a ratio of local means.
    level, *chroma = (cv2.GaussianBlur(channel, (0, 0), HUE_SIGMA_PX) for channel in channels)
    hue = (chroma[0] + 1j * chroma[1]) / (level + 0.1)
    # The pen is the ink that spans the most columns, since a misread stamp may hold more pixels.
    weights = (1 / is_pen.sum(axis=0).clip(1))[np.nonzero(is_pen)[1]]
    real, imaginary = (
        compute_weighted_quantile(part[is_pen], weights, 0.5) for part in (hue.real, hue.imag)
    )
    distance = np.abs(hue - complex(real, imaginary))
    is_inked = channels[0] > MIN_HUE_LEVEL * np.median(channels[0][is_pen])
    is_far = is_inked & (distance > MIN_HUE_DISTANCE)
    if is_far.sum() <= MIN_OTHER_HUE_FRACTION * is_inked.sum():
        return undefined
    # If the second ink looks more like a pen than the first, hue cannot say which is the writer's.
    far, near = (handwriting[part & (handwriting > 0)] for part in (is_far, ~is_far))
    if far.sum() / max(far.size, 1) > max(0.5, near.sum() / max(near.size, 1)):
        return undefined
    return np.where(is_inked, distance / np.median(distance[is_far]), undefined)


def _vote_along_branches(
    ink: np.ndarray,
    branches: Branches,
    is_certain: np.ndarray,
    is_form: np.ndarray,
    handwriting: np.ndarray,
) -> None:
    """Update `is_form` and `handwriting` so that a skeleton branch is of one ink between junctions.

    The network sees too little of a box's side or a stamp's ring to tell it from a stroke.
    """
    segments = branches.segments
    labels = cv2.distanceTransformWithLabels((~segments).view(np.uint8), cv2.DIST_L2, 3)[1]
    lengths = np.bincount(labels[segments], minlength=labels.max() + 1)
    certain_fractions = _average_by_label(labels, segments, is_certain)
    form_fractions = _average_by_label(labels, segments, is_form & (handwriting < 0.5))
    is_form_branch = (form_fractions > MIN_BRANCH_FORM_FRACTION) & (
        certain_fractions * lengths > MIN_BRANCH_CERTAIN_PX
    )
    is_pen_branch = (
        (certain_fractions == 0) & (form_fractions < 0.5) & (lengths > MIN_PEN_BRANCH_PX)
    )
    is_clear = dilate_mask(ink, 3) & ~dilate_mask(branches.junctions, JUNCTION_SIDE_PX)
    on_form, on_pen = is_clear & is_form_branch[labels], is_clear & is_pen_branch[labels]
    is_form[on_form], handwriting[on_form] = True, 0
    is_form[on_pen], handwriting[on_pen & ink] = False, 1


def _average_by_label(labels: np.ndarray, where: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of `values` over the pixels `where`, for each label; 0 for a label with none."""
    count = labels.max() + 1
    sums = np.bincount(labels[where], values[where], count)
    return sums / np.bincount(labels[where], minlength=count).clip(1)
