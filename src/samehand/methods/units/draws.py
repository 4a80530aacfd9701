"""Seeded random cases made of labelled words or characters, for evaluation and calibration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from samehand.errors import UsageError
from samehand.features.vectors import Features, LabelledFeatures

MAX_CALIBRATED_REFERENCES = 12
"""Calibration draws up to this many known samples of a unit; more add little."""

_RowIndex = Mapping[str, Mapping[str, Mapping[str, list[int]]]]
"""Rows by writer, unit and document."""


@dataclass(frozen=True, eq=False)
class Draw:
    """One known sample for each writer, and questioned samples from their other documents.

    Attributes:
        units: the words or characters drawn.
        questioned_rows, known_rows: for each sample, its rows in the labelled features.
    """

    units: tuple[str, ...]
    questioned: Sequence[Features]
    known: Sequence[Features]
    questioned_rows: Sequence[np.ndarray]
    known_rows: Sequence[np.ndarray]
    questioned_writers: np.ndarray
    known_writers: np.ndarray

    @property
    def same(self) -> np.ndarray:
        """(questioned, known) bool, true where one writer wrote both."""
        return self.questioned_writers[:, None] == self.known_writers


def draw_trials(
    labelled: LabelledFeatures,
    *,
    references: int = 1,
    units: int | None = None,
    repeats: int = 10,
    seed: int = 0,
    only: Sequence[str] | None = None,
) -> Iterator[Draw]:
    """Repeated draws of `units` units, with `references` known samples of each.

    A questioned sample holds one image of each unit, and shares no document with its writer's
    known sample. Without `units`, each sample holds every unit that its writer has. `only`
    limits the units to draw from. Forgeries are left out.
    """
    if references < 1 or repeats < 1 or (units is not None and units < 1):
        raise UsageError("simulation.invalid_draw_count")
    rows = _index_rows(labelled, only)
    unit_lists = _list_usable_units(rows, references)
    max_unit_count = max(map(len, unit_lists), default=0)
    if not max_unit_count:
        raise UsageError("simulation.too_many_references", references=references)
    if units is not None and units > max_unit_count:
        raise UsageError("simulation.too_many_units", max_unit_count=max_unit_count)
    return _iterate_draws(labelled, rows, unit_lists, references, units, repeats, seed)


def draw_calibration_trials(
    labelled: LabelledFeatures, seed: int = 0, count: int = 24
) -> Iterator[Draw]:
    """Draws that span what cases hold: one unit to all, one known sample to several."""
    rng = np.random.default_rng(seed)
    rows = _index_rows(labelled, None)
    unit_lists = {n: _list_usable_units(rows, n) for n in range(1, MAX_CALIBRATED_REFERENCES + 1)}
    usable = [n for n, lists in unit_lists.items() if lists]
    if not usable:
        return
    # Both counts are log-uniform, since the quality measures are their logarithms.
    exponents = np.linspace(0, 1, count)
    for unit_exponent, reference_exponent in zip(
        exponents, rng.permutation(exponents), strict=True
    ):
        references = round(max(usable) ** reference_exponent)
        unit_list = unit_lists[references][rng.integers(len(unit_lists[references]))]
        selected = rng.choice(unit_list, round(len(unit_list) ** unit_exponent), replace=False)
        yield _draw_samples(
            labelled, rows, sorted(map(str, selected)), references, rng, require_all_units=True
        )


def _iterate_draws(
    labelled: LabelledFeatures,
    rows: _RowIndex,
    unit_lists: Sequence[Sequence[str]],
    references: int,
    units: int | None,
    repeats: int,
    seed: int,
) -> Iterator[Draw]:
    rng = np.random.default_rng(seed)
    eligible = [unit_list for unit_list in unit_lists if len(unit_list) >= (units or 1)]
    for _ in range(repeats):
        if units is None:
            selected = sorted({unit for unit_list in unit_lists for unit in unit_list})
        else:
            unit_list = eligible[rng.integers(len(eligible))]
            selected = sorted(map(str, rng.choice(unit_list, units, replace=False)))
        yield _draw_samples(
            labelled, rows, selected, references, rng, require_all_units=units is not None
        )


def _index_rows(labelled: LabelledFeatures, only: Sequence[str] | None) -> _RowIndex:
    included = ~labelled.forgeries.astype(bool)
    if only is not None:
        included &= np.isin(labelled.features.units, list(only))
    rows: dict[str, dict[str, dict[str, list[int]]]] = {}
    for row, writer, unit, document in zip(
        np.flatnonzero(included).tolist(),
        labelled.writers[included].tolist(),
        labelled.features.units[included].tolist(),
        labelled.documents[included].tolist(),
        strict=True,
    ):
        rows.setdefault(writer, {}).setdefault(unit, {}).setdefault(document, []).append(row)
    return rows


def _list_usable_units(rows: _RowIndex, references: int) -> list[list[str]]:
    """For each writer who has any, the units that can be both known and questioned."""
    unit_lists = []
    for units in rows.values():
        unit_list = []
        for unit, documents in sorted(units.items()):
            sizes = [len(images) for images in documents.values()]
            if sum(sizes) - min(sizes) >= references:
                unit_list.append(unit)
        if unit_list:
            unit_lists.append(unit_list)
    return unit_lists


def _draw_samples(
    labelled: LabelledFeatures,
    rows: _RowIndex,
    units: Sequence[str],
    references: int,
    rng: np.random.Generator,
    *,
    require_all_units: bool,
) -> Draw:
    """With `require_all_units`, only samples that hold every unit are kept."""
    questioned: list[list[int]] = []
    known: list[list[int]] = []
    min_unit_count = len(units) if require_all_units else 1
    for writer in sorted(rows):
        writer_rows = [rows[writer][unit] for unit in units if unit in rows[writer]]
        if len(writer_rows) < min_unit_count:
            continue
        writer_known, writer_questioned = _split_writer_rows(writer_rows, references, rng)
        if len(writer_known) >= min_unit_count * references:
            known.append(writer_known)
        questioned += [sample for sample in writer_questioned if len(sample) >= min_unit_count]
    first_questioned = np.array([sample[0] for sample in questioned], int)
    first_known = np.array([sample[0] for sample in known], int)
    questioned_rows = [np.array(sample) for sample in questioned]
    known_rows = [np.array(sample) for sample in known]
    return Draw(
        tuple(units),
        [labelled.features.take(sample) for sample in questioned_rows],
        [labelled.features.take(sample) for sample in known_rows],
        questioned_rows,
        known_rows,
        labelled.writers[first_questioned],
        labelled.writers[first_known],
    )


def _split_writer_rows(
    writer_rows: Sequence[Mapping[str, list[int]]], references: int, rng: np.random.Generator
) -> tuple[list[int], list[list[int]]]:
    """One writer's rows, given by unit and document, as a known sample and questioned ones."""
    document_names = sorted({document for documents in writer_rows for document in documents})
    rank = dict(zip(document_names, rng.permutation(len(document_names)).tolist(), strict=True))
    shuffled = [
        [
            (document, image_rows if len(image_rows) == 1 else rng.permutation(image_rows).tolist())
            for document, image_rows in sorted(documents.items(), key=lambda item: rank[item[0]])
        ]
        for documents in writer_rows
    ]
    known: list[tuple[str, int]] = []
    for documents in shuffled:
        image_rows = [(document, row) for document, image_rows in documents for row in image_rows]
        if len(image_rows) >= references:
            known += image_rows[:references]
    known_documents = {document for document, _ in known}
    remaining = [
        [image_rows[0] for document, image_rows in unit if document not in known_documents]
        for unit in shuffled
    ]
    questioned = [
        [image_rows[index] for image_rows in remaining if index < len(image_rows)]
        for index in range(max(map(len, remaining)))
    ]
    return [row for _, row in known], questioned
