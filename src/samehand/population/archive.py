"""The population file: a zip of NumPy arrays and one JSON header. It holds no pickles.

Every key is spelled out in both directions: the keys are the file format, and field names are not.
"""

import hashlib
import io
import json
import logging
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from compression.zstd import ZstdError
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from samehand.calibration.calibrator import Calibrator
from samehand.calibration.error_counts import Condition, Stratum
from samehand.calibration.logistic import Calibration
from samehand.calibration.validation import Validation
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError
from samehand.features.vectors import Features, LabelledFeatures
from samehand.io.directories import build_read_error
from samehand.io.output import PathName, open_atomic
from samehand.metrics.summary import Metrics
from samehand.population.model import Population, SourceInks

logger = logging.getLogger(__name__)

type _Groups = Mapping[str, Mapping[str, np.ndarray]]

FORMAT_VERSION = 1
MAX_POPULATION_BYTES = 2**30
BUNDLED_DIRECTORY = Path(__file__).parents[1] / "bundled"

_HEADER_NAME = "samehand-population.json"
_MAX_DEFLATED_BYTES = 100_000
"""Larger numeric arrays are stored: they barely compress, and inflating slows every case."""
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def get_bundled_path(method: str) -> Path:
    return BUNDLED_DIRECTORY / f"{method}.population"


def save_population(population: Population, path: PathName, inputs: Iterable[object] = ()) -> None:
    """Write `population` to `path` atomically. Equal populations give equal bytes."""
    header: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "method": population.method,
        "model_version": population.model_version,
        "cleaning_version": population.preprocessing_version,
        "description": population.description,
        "writers": population.writers,
        "documents": population.documents,
        "order": population.order,
        "parameters": dict(population.parameters),
        "notes": population.notes,
        "sets": {name: list(map(int, counts)) for name, counts in population.sets.items()},
        "figures": {
            alternative: calibrator.validation.figures.to_dict()
            for alternative, calibrator in population.calibrators.items()
        },
        "strata": {
            alternative: [_describe_stratum(stratum) for stratum in calibrator.validation.strata]
            for alternative, calibrator in population.calibrators.items()
        },
    }
    if not any(header["strata"].values()):
        del header["strata"]
    if not header["parameters"]:
        del header["parameters"]
    with open_atomic(path, inputs) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER_NAME), json.dumps(header, indent=1, default=int))
        for name, values in _collect_arrays(population).items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            is_large = values.dtype.kind in "fu" and values.nbytes > _MAX_DEFLATED_BYTES
            entry.compress_type = zipfile.ZIP_STORED if is_large else zipfile.ZIP_DEFLATED
            with archive.open(entry, "w") as member:
                np.save(member, values, allow_pickle=False)


def _describe_stratum(stratum: Stratum) -> dict[str, Any]:
    return {
        "script": stratum.condition.script,
        "sessions": stratum.condition.sessions,
        "letter_range": stratum.letter_range,
        "figures": stratum.figures.to_dict(),
        "independent_counts": stratum.independent_counts,
    }


def _collect_arrays(population: Population) -> dict[str, np.ndarray]:
    groups: dict[str, Any] = {"statistics": population.statistics}
    for index, calibrator in enumerate(population.calibrators.values()):
        calibration, validation = calibrator.calibration, calibrator.validation
        groups[f"calibrator{index}"] = {"replicates": calibrator.replicates}
        groups[f"calibration{index}"] = {
            "coefficients": calibration.coefficients,
            "centres": calibration.centres,
            "spreads": calibration.spreads,
            "lowest": calibration.lowest,
            "highest": calibration.highest,
        }
        groups[f"validation{index}"] = {
            "scores": validation.scores,
            "unbounded": validation.unbounded,
            "same": validation.same,
            "weights": validation.weights,
            "amounts": validation.letter_counts,
        }
        if validation.strata:
            groups[f"validation{index}"]["counts"] = [each.counts for each in validation.strata]
    groups["population"] = {"seen": population.seen, "measures": population.measures}
    if (members := population.members) is not None:
        groups["members"] = {
            "writers": members.writers,
            "documents": members.documents,
            "forgeries": members.forgeries,
        }
        groups["features"] = {
            "vectors": members.features.vectors,
            "units": members.features.units,
            "amounts": members.features.letter_counts,
        }
    if (source_inks := population.source_inks) is not None:
        groups["originals"] = {
            "paths": source_inks.paths,
            "texts": source_inks.texts,
            "sets": source_inks.sets,
            "fingerprints": source_inks.content_hashes,
        }
        groups["inks"] = {
            "bytes": np.frombuffer(b"".join(source_inks.inks), np.uint8),
            "starts": np.cumsum([0, *map(len, source_inks.inks)]),
        }
    return {
        f"{group}/{name}": np.asarray(values)
        for group, arrays in groups.items()
        for name, values in arrays.items()
    }


def load_population(file: PathName | bytes, name: str | None = None) -> Population:
    """Read a population from a path or from bytes, without checking its model version."""
    name = name or ("the population" if isinstance(file, bytes) else str(file))
    try:
        with io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb") as stream:
            with zipfile.ZipFile(stream) as archive:
                header, groups = _read_archive(archive, name)
            stream.seek(0)
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        logger.debug("Loaded population %s with SHA-256 %s", name, sha256)
        return _build_population(header, groups, name, sha256)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise build_read_error(name, error) from error
    except (OSError, *_CORRUPTION_ERRORS) as error:
        raise build_damaged_error(name) from error


def build_damaged_error(name: str) -> FileError:
    return FileError("population.damaged", name=name)


def _read_archive(
    archive: zipfile.ZipFile, name: str
) -> tuple[dict[str, Any], dict[str, dict[str, np.ndarray]]]:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_POPULATION_BYTES:
        raise FileError("population.too_large", name=name)
    header = json.loads(archive.read(_HEADER_NAME))
    if header["format_version"] > FORMAT_VERSION:
        raise FileError("population.newer_format", name=name)
    groups: dict[str, dict[str, np.ndarray]] = {}
    for entry in archive.namelist():
        if entry != _HEADER_NAME:
            group, array = entry.removesuffix(".npy").split("/", 1)
            # `ZipFile.read` reads to the end of the entry, which verifies its CRC.
            values = np.load(io.BytesIO(archive.read(entry)), allow_pickle=False)
            groups.setdefault(group, {})[array] = values
    return header, groups


def _read_stratum(description: Mapping[str, Any], counts: np.ndarray) -> Stratum:
    return Stratum(
        condition=Condition(script=description["script"], sessions=description["sessions"]),
        letter_range=tuple(description["letter_range"]),
        figures=Metrics.from_dict(description["figures"]),
        independent_counts=tuple(description["independent_counts"]),
        counts=counts,
    )


def _read_calibrator(
    groups: _Groups, index: int, metrics: Metrics, strata: list[Mapping[str, Any]]
) -> Calibrator:
    calibration, validation = groups[f"calibration{index}"], groups[f"validation{index}"]
    return Calibrator(
        calibration=Calibration(
            coefficients=calibration["coefficients"],
            centres=calibration["centres"],
            spreads=calibration["spreads"],
            lowest=calibration["lowest"],
            highest=calibration["highest"],
        ),
        replicates=groups[f"calibrator{index}"]["replicates"],
        validation=Validation(
            scores=validation["scores"],
            unbounded=validation["unbounded"],
            same=validation["same"],
            weights=validation["weights"],
            letter_counts=validation["amounts"],
            figures=metrics,
            strata=tuple(map(_read_stratum, strata, validation.get("counts", ()), strict=True)),
        ),
    )


def _read_members(groups: _Groups) -> LabelledFeatures:
    features, members = groups["features"], groups["members"]
    return LabelledFeatures(
        features=Features(
            vectors=features["vectors"], units=features["units"], letter_counts=features["amounts"]
        ),
        writers=members["writers"],
        documents=members["documents"],
        forgeries=members["forgeries"],
    )


def _read_source_inks(groups: _Groups) -> SourceInks:
    source_inks, packed = groups["originals"], groups["inks"]["bytes"]
    return SourceInks(
        inks=[packed[start:end].tobytes() for start, end in pairwise(groups["inks"]["starts"])],
        paths=source_inks["paths"],
        texts=source_inks["texts"],
        sets=source_inks["sets"],
        content_hashes=source_inks["fingerprints"],
    )


def _build_population(
    header: Mapping[str, Any], groups: _Groups, name: str, sha256: str
) -> Population:
    calibrators = {
        alternative: _read_calibrator(
            groups, index, Metrics.from_dict(metrics), header.get("strata", {}).get(alternative, [])
        )
        for index, (alternative, metrics) in enumerate(header["figures"].items())
    }
    return Population(
        method=header["method"],
        model_version=header["model_version"],
        preprocessing_version=header["cleaning_version"],
        description=header["description"],
        writers=header["writers"],
        documents=header["documents"],
        statistics=groups.get("statistics", {}),
        calibrators=calibrators,
        sets={key: (counts[0], counts[1]) for key, counts in header["sets"].items()},
        members=_read_members(groups) if "members" in groups else None,
        source_inks=_read_source_inks(groups) if "originals" in groups else None,
        seen=groups["population"]["seen"],
        measures=groups["population"]["measures"],
        order=header["order"],
        parameters=dict(header.get("parameters", {})),
        notes=tuple(Diagnostic("stored.note", text=note) for note in header["notes"]),
        name=name,
        sha256=sha256,
    )
