"""The sources that a case file's exhibits are compared as."""

from collections.abc import Sequence
from dataclasses import replace

from samehand.cases.case_file import CaseContents, CaseFile
from samehand.cases.records import Exhibit, Settings, Side
from samehand.cases.subjects import SideSamples
from samehand.io.source import Source, clip_regions
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD, get_method


def is_backing_sentence(exhibit: Exhibit, settings: Settings) -> bool:
    return exhibit.is_sentence and get_method(settings.method).capabilities.compares_signatures


def get_exhibit_text(exhibit: Exhibit, settings: Settings) -> str | None:
    """The exhibit's transcription, if the method of `settings` uses one for it."""
    needs_text = get_method(settings.method).capabilities.needs_text
    if needs_text or is_backing_sentence(exhibit, settings):
        return exhibit.text.strip() or settings.text.strip() or None
    return None


def get_exhibit_method(exhibit: Exhibit, settings: Settings) -> Method:
    """The method that reads the exhibit."""
    if is_backing_sentence(exhibit, settings):
        return get_method("same-text" if get_exhibit_text(exhibit, settings) else DEFAULT_METHOD)
    return get_method(settings.method)


def build_exhibit_source(file: Source, exhibit: Exhibit, settings: Settings) -> Source:
    """`file`, from `CaseFile.read_source`, with its text; or a tuple of its mended word cuts."""
    file = replace(file, text=get_exhibit_text(exhibit, settings))
    words = [
        word
        for word in exhibit.words
        if word.page in (file.pages or [word.page])
        and clip_regions([word.to_region()], file.regions)
    ]
    if not words or not get_exhibit_method(exhibit, settings).capabilities.needs_text:
        return file
    members = (
        replace(file, pages=(word.page,), regions=(word.to_region(),), text=word.text)
        for word in words
    )
    return Source(tuple(members), text=file.text, name=file.name)


def read_side_samples(case_file: CaseFile, contents: CaseContents, side: Side) -> SideSamples:
    samples: dict[bool, list[Source]] = {False: [], True: []}
    for exhibit in contents.get_side_exhibits(side):
        source = build_exhibit_source(case_file.read_source(exhibit), exhibit, contents.settings)
        samples[is_backing_sentence(exhibit, contents.settings)].append(source)
    if side.role == "questioned":
        samples = {key: _pool_sources(sources, side.name) for key, sources in samples.items()}
    return SideSamples(side.id, side.name, samples[False], samples[True])


def _pool_sources(sources: Sequence[Source], name: str) -> list[Source]:
    return list(sources) if len(sources) < 2 else [Source(tuple(sources), name=name)]
