"""Connected components as a sparse pixel list, since most of a page is background."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class ConnectedComponents:
    """Each foreground pixel's `y`, `x` and `label` (0 to `count` - 1), in row-major order."""

    shape: tuple[int, ...]
    y: np.ndarray
    x: np.ndarray
    label: np.ndarray
    count: int

    @cached_property
    def area(self) -> np.ndarray:
        return np.bincount(self.label, minlength=self.count)

    @cached_property
    def width(self) -> np.ndarray:
        starts = self.row_run_starts
        return self._measure_extent(self.x[starts], self.x[np.roll(starts, -1) - 1])

    @cached_property
    def height(self) -> np.ndarray:
        rows = self.y[self.row_run_starts]
        return self._measure_extent(rows, rows)

    @cached_property
    def row_run_starts(self) -> np.ndarray:
        """The indices of the pixels whose left neighbour is background."""
        return np.flatnonzero((np.diff(self.x, prepend=-2) != 1) | (np.diff(self.y, prepend=0) > 0))

    @cached_property
    def column_run_starts(self) -> np.ndarray:
        """The indices of the pixels whose upper neighbour is background."""
        is_above_inked = np.zeros((self.shape[0] + 1) * self.shape[1], bool)
        is_above_inked[self.shape[1] :][self._flat_indices] = True
        return np.flatnonzero(~is_above_inked.take(self._flat_indices))

    def _measure_extent(self, run_minima: np.ndarray, run_maxima: np.ndarray) -> np.ndarray:
        labels = self.label[self.row_run_starts]
        low, high = np.full(self.count, max(self.shape)), np.zeros(self.count, int)
        np.minimum.at(low, labels, run_minima)
        np.maximum.at(high, labels, run_maxima)
        return high - low + 1

    @cached_property
    def _flat_indices(self) -> np.ndarray:
        return self.y * self.shape[1] + self.x

    def reduce_max(self, values: np.ndarray) -> np.ndarray:
        """The maximum per component of `values`, one integer per pixel."""
        result = np.full(self.count, np.iinfo(np.int64).min)
        np.maximum.at(result, self.label, values.astype(np.int64, copy=False))
        return result

    def reduce_mean(self, values: np.ndarray) -> np.ndarray:
        """The mean per component of `values`, one per pixel."""
        return np.bincount(self.label, values, self.count) / self.area

    def sample_image(self, image: np.ndarray) -> np.ndarray:
        """The value at each pixel in the one-channel `image`, which may have any resolution."""
        if image.shape[:2] == self.shape:
            return image.take(self._flat_indices)
        rows = np.arange(self.shape[0]) * image.shape[0] // self.shape[0]
        columns = np.arange(self.shape[1]) * image.shape[1] // self.shape[1]
        return image.take((rows * image.shape[1]).take(self.y) + columns.take(self.x))

    def average_image(self, image: np.ndarray) -> np.ndarray:
        """The mean of `image` under each component."""
        return self.reduce_mean(self.sample_image(image))

    def crop_components(self, selected: np.ndarray, margin_px: int) -> ConnectedComponents:
        """The `selected` components, in order, cropped to their bounding box plus `margin_px`."""
        is_selected = selected[self.label]
        y, x = (
            values[is_selected] - values[is_selected].min() + margin_px
            for values in (self.y, self.x)
        )
        shape = int(y.max()) + margin_px + 1, int(x.max()) + margin_px + 1
        return ConnectedComponents(
            shape, y, x, (np.cumsum(selected) - 1)[self.label[is_selected]], int(selected.sum())
        )

    def draw_mask(self, selected: np.ndarray) -> np.ndarray:
        """A uint8 mask, 255 on the components for which `selected` is true."""
        mask = np.zeros(self.shape, np.uint8)
        mask.ravel()[self._flat_indices] = (selected * np.uint8(255)).take(self.label)
        return mask


def label_components(mask: np.ndarray) -> ConnectedComponents:
    # Of consecutive empty rows, one is enough to separate components.
    is_inked = mask.max(axis=1) > 0
    rows = np.flatnonzero(is_inked | np.r_[True, is_inked[:-1]])
    compact = mask[rows]
    count, labels = cv2.connectedComponents(compact, connectivity=8)
    indices = np.flatnonzero(compact > 0)
    y = indices // mask.shape[1]  # Twice as fast as `np.divmod`.
    x = indices - y * mask.shape[1]
    return ConnectedComponents(
        mask.shape, rows.take(y), x, labels.take(indices).astype(np.intp) - 1, count - 1
    )


def compute_weighted_quantile(values: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    return float(np.quantile(values, quantile, weights=weights, method="inverted_cdf"))
