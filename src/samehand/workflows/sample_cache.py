"""Samples that were read before, so that a case reads each of its files once."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import fields, replace
from weakref import WeakValueDictionary

from samehand.evaluation.passage_filter import add_keypoints
from samehand.evaluation.samples import Sample, read_sample
from samehand.io.source import Source, coerce_source
from samehand.methods.protocol import Method

MAX_BYTES = 512 * 2**20
"""Of ink masks: about a hundred full pages."""


class SampleCache:
    """Thread-safe, and evicts the least recently used.

    Bytes are identified by their content. Paths and images are identified as given, so a cache
    that holds them must not outlive one call.
    """

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Sample, int]] = OrderedDict()
        self._key_locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def read_sample(self, source: Source, method: Method) -> Sample:
        """As `evaluation.samples.read_sample`, with keypoints."""
        key = method.name, method.model_version, _compute_source_key(source)
        with self._lock:
            key_lock = self._key_locks.setdefault(key, threading.Lock())
        with key_lock:
            with self._lock:
                entry = self._entries.pop(key, None)
            if entry is None:
                sample = add_keypoints(read_sample(source, method), method)
                size_bytes = 2**16 + sum(ink.mask.nbytes for ink in sample.inks)
                entry = replace(sample, source=Source(b"")), size_bytes
            with self._lock:
                self._entries[key] = entry
                total_bytes = sum(size for _, size in self._entries.values())
                while total_bytes > MAX_BYTES and len(self._entries) > 1:
                    total_bytes -= self._entries.popitem(last=False)[1][1]
        return replace(entry[0], source=source)


def _compute_source_key(source: Source) -> Hashable:
    picture, *selection = (getattr(source, field.name) for field in fields(source))
    identity: Hashable = id(picture)
    if isinstance(picture, bytes):
        identity = hashlib.sha256(picture).digest()
    elif isinstance(picture, tuple):
        identity = tuple(_compute_source_key(coerce_source(member)) for member in picture)
    elif isinstance(picture, str | os.PathLike):
        identity = os.fspath(picture)
    return identity, repr([str(region) for region in source.regions]), repr(selection)
