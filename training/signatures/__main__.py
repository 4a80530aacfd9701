"""Train the bundled `signature` axes and population: python -m training.signatures"""

import argparse

import cv2
import numpy as np

from samehand.features.signature import AXES_FILE, KEYPOINT_AXES
from samehand.plain_text.metrics import format_metrics
from samehand.population.archive import BUNDLED_DIRECTORY
from training.bundling import save_bundled_population
from training.signatures.axes import fit_histogram_axes
from training.signatures.population import train_population


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histogram-axes", action="store_true", help="refit these too")
    cv2.setNumThreads(1)
    path = BUNDLED_DIRECTORY / AXES_FILE
    if parser.parse_args().histogram_axes:
        np.savez(path, **fit_histogram_axes())
    population, keypoint_axes = train_population()
    with np.load(path) as stored:
        axes = {**stored, KEYPOINT_AXES: keypoint_axes}
    np.savez(path, **axes)
    save_bundled_population(population)
    for alternative, calibrator in population.calibrators.items():
        print(alternative, *format_metrics(calibrator.validation.figures, alternative), sep="\n")


if __name__ == "__main__":
    main()
