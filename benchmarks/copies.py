"""Recall and false positive rate of copy detection, and its CPU time for each pair.

`cedar_signatures` holds three signatures of writer 47 twice, under two names each. They are found.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from benchmarks.tables import Row, print_table
from samehand.duplicates.detection import find_copies, is_copy
from samehand.duplicates.fingerprint import Fingerprint, compute_fingerprint
from samehand.errors import Refusal
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.io.source import Source
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.segmentation.units import read_units
from training.datasets import get_manifest_path

PAGE_DATASETS = ("icdar2013", "icfhr2012_arabic", "csafe")
SIGNATURE_DATASETS = ("cedar_signatures", "dutch_signatures")
ORIGINALS_PER_DATASET = 8
INK_THRESHOLD = 0.75
"""Relative to the median grey level."""
CROP_INK_FRACTION = 0.65
MAX_REPEAT_GROUPS = 60


def recompress_image(grey: np.ndarray, quality: int = 40) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def rescale_image(grey: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def rotate_image(grey: np.ndarray, degrees: float) -> np.ndarray:
    bilinear, background = Image.Resampling.BILINEAR, int(np.median(grey))
    return np.asarray(Image.fromarray(grey).rotate(degrees, bilinear, True, fillcolor=background))


def tilt_image(grey: np.ndarray) -> np.ndarray:
    height, width = grey.shape
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * (width, height)
    warped_corners = np.float32([[0.04, 0.02], [0.95, 0.05], [1, 1], [0, 0.96]]) * (width, height)
    homography = cv2.getPerspectiveTransform(
        corners.astype(np.float32), warped_corners.astype(np.float32)
    )
    return cv2.warpPerspective(grey, homography, (width, height), borderValue=(np.median(grey),))


def crop_left_part(grey: np.ndarray) -> np.ndarray:
    ink_columns = np.nonzero(grey < INK_THRESHOLD * np.median(grey))[1]
    return grey[:, : int(np.quantile(ink_columns, CROP_INK_FRACTION))]


ALTERATIONS = {
    "recompressed": recompress_image,
    "rescanned": lambda grey: recompress_image(rescale_image(rotate_image(grey, 2), 0.8), 80),
    "thickened and shrunk": lambda grey: rescale_image(cv2.erode(grey, np.ones((3, 3))), 0.66),
    "upside down": lambda grey: rotate_image(grey, 183),
    "photographed": lambda grey: recompress_image(rescale_image(tilt_image(grey), 0.8), 70),
    "cropped and enlarged": lambda grey: rescale_image(crop_left_part(grey), 1.2),
}


def fingerprint_image(image, entry: ManifestEntry, by_unit: bool) -> Fingerprint | None:
    try:
        inks = read_units(Source(image, text=entry.text)) if by_unit else read_page_inks(image)
        return compute_fingerprint(next(iter(inks)))
    except Refusal:
        return None


def detect_altered_copies(datasets: tuple[str, ...], by_unit: bool) -> dict[str, list[bool]]:
    detections = defaultdict(list)
    for dataset in datasets:
        entries = read_manifest(get_manifest_path(dataset), ["test"])
        for entry in entries[:: len(entries) // ORIGINALS_PER_DATASET][:ORIGINALS_PER_DATASET]:
            grey = cv2.imread(str(entry.path), cv2.IMREAD_GRAYSCALE)
            original = fingerprint_image(grey, entry, by_unit)
            for name, alter_image in ALTERATIONS.items():
                if original and (copy := fingerprint_image(alter_image(grey), entry, by_unit)):
                    detections[name].append(is_copy(original, copy))
    return detections


def count_false_copies(dataset: str, by_unit: bool, max_group_count: int) -> tuple[int, int]:
    """Of the pairs in which one writer wrote one text twice: the false positives, and the total."""
    groups = defaultdict(list)
    for entry in read_manifest(get_manifest_path(dataset), ["test"]):
        if not entry.forgery:
            groups[entry.writer, entry.text].append(entry)
    pairs = []
    for group in [group for group in groups.values() if len(group) > 1][:max_group_count]:
        fingerprints = filter(
            None, (fingerprint_image(entry.path, entry, by_unit) for entry in group)
        )
        pairs += [is_copy(*pair) for pair in itertools.combinations(fingerprints, 2)]
    return sum(pairs), len(pairs)


def time_all_pairs(count: int = 160) -> tuple[int, int, float]:
    """Among paragraphs of one text: false positives, all pairs, and seconds for the search."""
    entries = [
        entry
        for entry in read_manifest(get_manifest_path("icdar2013"), ["test"])
        if entry.text == "english1"
    ]
    samples = [
        [fingerprint]
        for entry in entries[:count]
        if (fingerprint := fingerprint_image(entry.path, entry, False))
    ]
    start = time.process_time()
    copies = find_copies(samples, samples)
    return len(copies) // 2, len(samples) * (len(samples) - 1) // 2, time.process_time() - start


def time_near_copies(count: int, by_unit: bool) -> tuple[int, int, float]:
    """Among `count` rescans of one scan: detected pairs, all pairs, and CPU seconds."""
    dataset = "cedar_signatures" if by_unit else "csafe"
    entry = read_manifest(get_manifest_path(dataset), ["calibration"])[0]
    grey = cv2.imread(str(entry.path), cv2.IMREAD_GRAYSCALE)
    rescans = (
        recompress_image(rotate_image(grey, 3 * index / count), 80) for index in range(count)
    )
    samples = [[fingerprint_image(rescan, entry, by_unit)] for rescan in rescans]
    start = time.process_time()
    copies = find_copies(samples, samples)
    return len(copies) // 2, count * (count - 1) // 2, time.process_time() - start


def measure_near_copies() -> Iterator[Row]:
    for kind, count in itertools.product(("page", "signature"), (6, 60)):
        copy_count, pair_count, seconds = time_near_copies(count, kind == "signature")
        result = f"{copy_count:,} of {pair_count:,} pairs in {seconds:.2f} s of CPU time"
        yield f"{count} rescans of one {kind}: named as copies", result, "all"


def generate_rows() -> Iterator[Row]:
    for kind, datasets in (("Pages", PAGE_DATASETS), ("Signatures", SIGNATURE_DATASETS)):
        for name, detections in detect_altered_copies(datasets, kind != "Pages").items():
            yield (
                f"{kind}, {name}: named as copies",
                f"{sum(detections)} of {len(detections)}",
                "all",
            )
    for dataset in ("csafe", *SIGNATURE_DATASETS, "arabic_words", "chinese_characters"):
        false_count, pair_count = count_false_copies(dataset, dataset != "csafe", MAX_REPEAT_GROUPS)
        yield (
            f"`{dataset}`, one text twice: named as copies",
            f"{false_count} of {pair_count:,}",
            "none",
        )
    false_count, pair_count, seconds = time_all_pairs()
    yield (
        "`icdar2013`, many writers, one text: named as copies",
        f"{false_count} of {pair_count:,}",
        "none",
    )
    yield "The same, CPU time for each pair", f"{1e6 * seconds / pair_count:.1f} µs", ""
    yield from measure_near_copies()


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print_table(generate_rows())
