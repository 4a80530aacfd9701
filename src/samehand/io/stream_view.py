"""A read-only view of a binary stream that shows decoders part of a file without copying it."""

import io
from typing import TYPE_CHECKING, BinaryIO, cast

if TYPE_CHECKING:
    from collections.abc import Buffer


class _StreamView(io.RawIOBase):
    def __init__(self, stream: BinaryIO, size_bytes: int, header: bytes) -> None:
        self._stream, self._size_bytes, self._header = stream, size_bytes, header
        self._position = 0
        if isinstance(stream, io.BytesIO):
            # Pillow hands this to libtiff; otherwise it copies the whole file for each page.
            self.getvalue = stream.getvalue

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        """libtiff reads the descriptor directly, at an explicit IFD offset."""
        return self._stream.fileno()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size_bytes)[whence])
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        target = memoryview(buffer).cast("B")[: max(0, self._size_bytes - self._position)]
        if not target:
            return 0
        self._stream.seek(self._position)
        byte_count = cast("io.BufferedIOBase", self._stream).readinto(target)
        header = self._header[self._position :][:byte_count]
        target[: len(header)] = header
        self._position += byte_count
        return byte_count


def open_stream_view(
    stream: BinaryIO, *, size_bytes: int | None = None, header: bytes = b""
) -> BinaryIO:
    """The first `size_bytes` of `stream`, with `header` substituted for its leading bytes.

    The view has its own position, and closing it leaves `stream` open.
    """
    if size_bytes is None:
        size_bytes = stream.seek(0, io.SEEK_END)
    return cast("BinaryIO", _StreamView(stream, size_bytes, header))
