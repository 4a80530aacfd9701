"""Fit the free-text model and make its population: `python -m training.free_text`.

By default the bundled network is kept, and PyTorch is not needed. Every stage is seeded and cached
under `runs/`, so a killed run resumes.
"""

import argparse
import shutil
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import numpy as np

from samehand.features.examiner_measures import measure_handwriting
from samehand.features.writer_model import WRITER_EMBEDDING
from samehand.methods.free_text.method import METHOD
from training.bundling import save_bundled_population
from training.datasets import RUNS_DIRECTORY, compute_cache_key
from training.free_text.calibration import fit_score_model
from training.free_text.documents import DATASET_SCRIPTS, list_files
from training.free_text.fitting import HELD_OUT_SETS, Partition, fit_and_make_trials, load_partition
from training.free_text.selection import PROJECTION_SETS, select_originals
from training.free_text.trials import Trials
from training.populations import make_population

BUNDLED_DIRECTORY = Path(str(files("samehand") / "bundled"))
BUNDLED_NETWORK = BUNDLED_DIRECTORY / "free-text.onnx"
MEASURED_WRITER_COUNT = 50
"""Of each set, for the examiners' measures."""


def train_network(step_count: int, held_out_family: str = "", start: Path | None = None) -> Path:
    """The ONNX file of a network trained without `held_out_family`, from `start` if given."""
    import torch

    from training.free_text.export import export_trunk
    from training.free_text.network import Classifier, train_classifier
    from training.free_text.warm_start import RATE_SCALE, start_from_network
    from training.free_text.writers import load_train_writers

    key = compute_cache_key(
        f"{step_count} {held_out_family}".encode(), start.read_bytes() if start else b""
    )
    path = RUNS_DIRECTORY / "free-text" / f"network-{key}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        writers = load_train_writers(held_out_family)
        torch.manual_seed(0)
        model = Classifier(writers)
        if start:
            start_from_network(model, start, writers)
        train_classifier(
            model, writers, step_count, path.with_suffix(".npz"), RATE_SCALE if start else 1
        )
        export_trunk(model.trunk, writers, path)
    return path


def _count_documents(partition: Partition) -> dict[str, tuple[int, int]]:
    """(writers, documents) by set."""
    documents = {
        (str(dataset), writer, name)
        for rows in (partition.fitted, partition.scored)
        for dataset, writer, name in zip(rows.datasets, rows.writers, rows.names, strict=True)
        if writer
    }
    writers = {
        name: [w for dataset, w, _ in documents if dataset == name] for name in DATASET_SCRIPTS
    }
    return {name: (len(set(own)), len(own)) for name, own in writers.items() if own}


def _measure_writers(datasets: Iterable[str]) -> np.ndarray:
    measures = []
    for dataset in datasets:
        firsts = {each.writer: each for each in reversed(select_originals(dataset, "train"))}
        documents = list(firsts.values())[:MEASURED_WRITER_COUNT]
        measures += [measure_handwriting(document.ink.mask) for document in documents]
    return np.array(measures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--retrain", action="store_true", help="train the networks from the start")
    modes.add_argument("--fine-tune", type=Path, metavar="ONNX", help="train this network further")
    parser.add_argument(
        "--without-chinese", type=Path, metavar="ONNX", help="a network that never saw Chinese"
    )
    parser.add_argument("--steps", type=int, default=28_000)
    parser.add_argument("--held-out-steps", type=int, default=2200)
    args = parser.parse_args()
    if not (args.retrain or args.without_chinese):
        parser.error("give --retrain or --without-chinese: one script must be new to a network")
    if args.retrain:
        partition = load_partition(train_network(args.steps), is_bundled=False)
        held_out = {
            family: load_partition(train_network(args.held_out_steps, family), is_bundled=False)
            for family in HELD_OUT_SETS
        }
    else:
        network = (
            train_network(args.steps, start=args.fine_tune) if args.fine_tune else BUNDLED_NETWORK
        )
        partition = load_partition(network, is_bundled=True)
        held_out = dict.fromkeys(HELD_OUT_SETS, partition)
        held_out["Chinese"] = load_partition(args.without_chinese, is_bundled=True)
    projection, trials = fit_and_make_trials(partition, held_out)
    score_model, calibrator = fit_score_model(Trials.concatenate(list(trials.values())))

    if partition.network != BUNDLED_NETWORK:
        shutil.copyfile(partition.network, BUNDLED_NETWORK)
    np.savez_compressed(
        BUNDLED_DIRECTORY / "free-text.npz",
        axes=projection.model.axes.astype(np.float16),
        offset=projection.model.offset,
        min_entropy=projection.model.min_entropy,
        cohort=projection.cohort,
        **vars(score_model),
    )
    population = make_population(
        METHOD,
        {"members": np.zeros((0, WRITER_EMBEDDING.stop), np.float32)},
        calibrator,
        sets=_count_documents(partition),
        seen=[p for name in DATASET_SCRIPTS for paths in list_files(name).values() for p in paths],
        measures=_measure_writers(name for name in PROJECTION_SETS if name != "chinese_sheets"),
        description="Adults' running text in English, German, Greek, Arabic, Hebrew and Chinese, "
        "from public research sets, calibrated for samples written weeks apart.",
    )
    save_bundled_population(population)
    print(score_model, f"log10 bounds {calibrator.bounds}", sep="\n")


if __name__ == "__main__":
    main()
