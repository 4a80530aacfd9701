"""A cache of loaded population files, invalidated when a file changes."""

from functools import lru_cache
from pathlib import Path

from samehand.errors import FileError
from samehand.io.directories import build_read_error
from samehand.population.archive import get_bundled_path, load_population
from samehand.population.model import Population


def load_bundled_population(method_name: str) -> Population | None:
    path = get_bundled_path(method_name)
    return load_cached_population(path, f"bundled {method_name}") if path.is_file() else None


def load_cached_population(path: Path, name: str) -> Population:
    try:
        status = path.stat()
    except OSError as error:
        raise build_read_error(name, error) from error
    if not path.is_file():
        raise FileError("population.not_a_file", name=name)
    return _load_file_version(
        path.resolve(), name, (status.st_ino, status.st_ctime_ns, status.st_size)
    )


@lru_cache(maxsize=6)
def _load_file_version(path: Path, name: str, _file_version: tuple[int, int, int]) -> Population:
    return load_population(path, name)
