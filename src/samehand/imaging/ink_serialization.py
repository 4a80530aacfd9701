"""Serialization of `Ink`, for population and collection files."""

import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.ink import Ink

_MAX_UNPACKED_BYTES = 128 * 2**20
_COMPRESSION_LEVEL = 3


def pack_ink(ink: Ink) -> bytes:
    """A JSON header line and the bit-packed mask, compressed by zlib. Notes lose their codes."""
    header = {
        "shape": ink.mask.shape,
        "to_page": ink.to_page.tolist(),
        "name": ink.name,
        "sha256": ink.sha256,
        "page": int(ink.page),
        "unit": ink.unit,
        "notes": ink.notes,
        "excluded_fraction": ink.excluded_fraction,
        "nuisance_fraction": ink.nuisance_fraction,
    }
    payload = json.dumps(header).encode() + b"\n" + np.packbits(ink.mask).tobytes()
    return zlib.compress(payload, _COMPRESSION_LEVEL)


def unpack_ink(packed: bytes) -> Ink:
    """Raises `zlib.error`, `ValueError` or `KeyError` if `packed` is corrupt."""
    line, _, bits = zlib.decompress(packed).partition(b"\n")
    header = json.loads(line)
    height, width = header["shape"]
    mask = np.unpackbits(np.frombuffer(bits, np.uint8))[: height * width].reshape(height, width)
    return Ink(
        mask.view(bool),
        np.array(header["to_page"]),
        header["name"],
        header["sha256"],
        header["page"],
        header["unit"],
        tuple(Diagnostic("stored.note", text=text) for text in header["notes"]),
        excluded_fraction=header.get("excluded_fraction", 0.0),
        nuisance_fraction=header.get("nuisance_fraction", 0.0),
    )


class InkList(Sequence[Ink]):
    """A sequence that packs its inks once their masks exceed `_MAX_UNPACKED_BYTES`."""

    def __init__(self, inks: Iterable[Ink | bytes] = ()) -> None:
        self._items: list[Ink | bytes] = []
        self._unpacked_bytes = 0
        for ink in inks:
            self.append(ink)

    def append(self, ink: Ink | bytes) -> None:
        if isinstance(ink, Ink):
            self._unpacked_bytes += ink.mask.nbytes
            ink = pack_ink(ink) if self._unpacked_bytes > _MAX_UNPACKED_BYTES else ink
        self._items.append(ink)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return InkList(self._items[index])
        item = self._items[index]
        return item if isinstance(item, Ink) else unpack_ink(item)

    def take(self, rows: Iterable[int]) -> InkList:
        return InkList(self._items[row] for row in rows)

    def to_packed(self) -> list[bytes]:
        return [pack_ink(item) if isinstance(item, Ink) else item for item in self._items]

    @staticmethod
    def concatenate(parts: Iterable[InkList]) -> InkList:
        return InkList(item for part in parts for item in part._items)
