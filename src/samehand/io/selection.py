"""Conversion of callers' samples, and of page and region strings, to `Source` objects."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from samehand.errors import FileError, UsageError
from samehand.io.layout_pairing import is_layout_source
from samehand.io.pages import list_source_files
from samehand.io.source import ImageInput, Region, Source, coerce_source, parse_pages, parse_region

type SampleInput = Source | ImageInput

SELECT_ALL = "all"
"""In a list with one entry for each known file, leaves that file unrestricted."""


def parse_regions(text: str) -> tuple[Region, ...]:
    """Regions joined by `+`."""
    return tuple(map(parse_region, text.split("+")))


def apply_selection(
    sample: SampleInput, pages: str | None = None, regions: str | None = None
) -> Source:
    """`sample` restricted to the page list `pages` and the region list `regions`."""
    source = coerce_source(sample)
    return replace(
        source,
        pages=_parse_selection(pages, parse_pages) or source.pages,
        regions=_parse_selection(regions, parse_regions) or source.regions,
    )


def apply_zones(samples: Iterable[SampleInput], zones: str | Sequence[str]) -> list[Source]:
    """`samples` with `zones` for their layout files. It is an error if there is no such file."""
    sources = [coerce_source(sample) for sample in samples]
    if not zones:
        return sources
    with suppress(FileError):  # Reported when the sample is read.
        if not any(any(map(is_layout_source, list_source_files(each))) for each in sources):
            raise UsageError("layout.zone_without_layout")
    names = (zones,) if isinstance(zones, str) else tuple(zones)
    return [replace(source, zones=source.zones or names) for source in sources]


def _parse_selection[Value](
    text: str | None, parse: Callable[[str], tuple[Value, ...]]
) -> tuple[Value, ...]:
    return () if not text or text.strip().casefold() == SELECT_ALL else parse(text)


def apply_selections(
    samples: Sequence[SampleInput],
    pages: Sequence[str] = (),
    regions: Sequence[str] = (),
    texts: Sequence[str] = (),
) -> list[Source]:
    """Known sources. Each option is given once for all of them, or once for each in order."""
    options = {"known_pages": pages, "known_region": regions, "known_text": texts}
    columns: list[Sequence[str | None]] = []
    for option, values in options.items():
        if len(values) not in (0, 1, len(samples)):
            raise UsageError(
                "selection.count_mismatch",
                option=option,
                value_count=len(values),
                sample_count=len(samples),
                select_all=SELECT_ALL,
            )
        columns.append(values if len(values) > 1 else [next(iter(values), None)] * len(samples))
    return [
        apply_default_text(apply_selection(sample, sample_pages, sample_regions), text)
        for sample, sample_pages, sample_regions, text in zip(samples, *columns, strict=True)
    ]


def parse_sample_files(definitions: Iterable[Sequence[str]]) -> dict[str, Source]:
    """Samples by name, from `definitions` of the form `NAME PATH [KEY=VALUE...]`."""
    samples: dict[str, list[Source]] = {}
    for arguments in definitions:
        values = dict(argument.split("=", 1) for argument in arguments[2:] if "=" in argument)
        if len(values) != len(arguments) - 2 or not values.keys() <= {"pages", "region", "text"}:
            raise UsageError("selection.invalid_sample_file", text=" ".join(arguments))
        file = apply_selection(arguments[1], values.get("pages"), values.get("region"))
        samples.setdefault(arguments[0], []).append(apply_default_text(file, values.get("text")))
    return {
        name: files[0] if len(files) == 1 else Source(tuple(files), name=name)
        for name, files in samples.items()
    }


def apply_default_text(source: Source, text: str | None) -> Source:
    """Set `source.text` to `text`, unless it is already set."""
    return source if text is None or source.text is not None else replace(source, text=text)


def coerce_single_source(sample: SampleInput, label: str, needs_text: bool = False) -> Source:
    sources = coerce_sources(sample, label, needs_text)
    if len(sources) != 1:
        raise UsageError("selection.not_single", label=label)
    return sources[0]


def coerce_sources(
    samples: SampleInput | Iterable[SampleInput], label: str, needs_text: bool = False
) -> tuple[Source, ...]:
    """One sample or several. Unnamed images get `label` and their number.

    With `needs_text`, that name would be read as the transcription, so such an image is an error.
    """
    is_single = isinstance(samples, Source | str | os.PathLike | bytes | bytearray | memoryview)
    is_sequence = not is_single and not hasattr(type(samples), "__array_interface__")
    if is_sequence and not isinstance(samples, Iterable):
        raise UsageError("selection.invalid_samples_type", label=label)
    sample_list = list(samples) if is_sequence else [samples]  # type: ignore[arg-type]
    sources = []
    for number, sample in enumerate(sample_list, 1):
        source = coerce_source(sample)
        if not source.name and not isinstance(source.picture, str | os.PathLike):
            if needs_text and source.text is None and not isinstance(source.picture, tuple):
                raise UsageError("selection.missing_text", label=label)
            source = replace(source, name=f"{label} {number}" if len(sample_list) > 1 else label)
        sources.append(source)
    return tuple(sources)
