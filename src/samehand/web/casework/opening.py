"""Cases as items of the workspace."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fastapi import Request

from samehand.cases.case_file import CASE_SUFFIX, CaseFile
from samehand.cases.creation import add_sides
from samehand.cases.records import Details, Settings
from samehand.io.source import Source
from samehand.methods.registry import DEFAULT_METHOD
from samehand.web.items import get_workspace
from samehand.web.populations import BUNDLED_POPULATION
from samehand.workspace.items import Item, ItemKind


def _check_case_file(path: Path, name: str) -> None:
    CaseFile(path, name).check_integrity()


CASE_KIND = ItemKind("case", "case", CASE_SUFFIX, "/cases/{id}", _check_case_file, CaseFile.create)


@contextmanager
def hold_case(request: Request, case_id: str) -> Iterator[CaseFile]:
    """Keep the block short: an unnamed case cannot be saved while it is held."""
    with get_workspace(request).hold_item(case_id, CASE_KIND.name) as item:
        yield CaseFile(item.location, item.title)


def create_case(
    request: Request,
    questioned: Mapping[str, Sequence[Source]],
    subjects: Mapping[str, Sequence[Source]],
    *,
    method: str = DEFAULT_METHOD,
    population: str = BUNDLED_POPULATION,
    text: str = "",
    notes: str = "",
) -> Item:
    """An unnamed case with copies of the files of each questioned item and subject, by name.

    The page at `item.url + "?compare"` starts its comparison.
    """
    workspace = get_workspace(request)
    item = workspace.create_item(CASE_KIND.name)
    stored_population = "" if population == BUNDLED_POPULATION else population
    settings = {"method": method, "population": stored_population, "text": text}
    try:
        with hold_case(request, item.id) as case_file:
            case_file.update_record(Settings, "settings", lambda _: settings)
            case_file.update_record(Details, "details", lambda _: {"notes": notes})
            add_sides(case_file, "questioned", questioned)
            add_sides(case_file, "subject", subjects)
    except BaseException:
        workspace.delete_item(item.id)
        workspace.erase_item(item.id)
        raise
    return item
