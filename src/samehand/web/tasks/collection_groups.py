"""Grouping a collection, editing its groups, and opening a group as a case."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request
from starlette.responses import Response

from samehand.collection import saved_groups
from samehand.collection.grouping import group
from samehand.collection.saved_groups import GroupMember
from samehand.errors import UsageError
from samehand.report.collections import RENDERERS
from samehand.web.casework.opening import create_case
from samehand.web.forms import InMemoryFormRoute
from samehand.web.items import serialize_item
from samehand.web.populations import BUNDLED_POPULATION, get_population
from samehand.web.responses import AsciiJSONResponse
from samehand.web.tasks.collection_access import hold_collection
from samehand.web.tasks.collection_pages import RowId, describe_page, start_collection_job
from samehand.web.tasks.collection_search import MAX_CASE_PAGES, format_truncation_note
from samehand.web.tasks.display import prepare_display

GROUPS_PER_BATCH = 12
FIRST_MEMBERS = 4
MEMBERS_PER_BATCH = 48

type Offset = Annotated[int, Query(ge=0, lt=2**63)]

router = APIRouter(route_class=InMemoryFormRoute, prefix="/api/collections/{collection_id}/groups")


def _describe_member(member: GroupMember) -> dict[str, Any]:
    is_copy = member.copy_of is not None
    return describe_page(member.page) | {"log10_lr": member.log10_lr, "is_copy": is_copy}


@router.post("", summary="Start to sort the pages by hand; the groups are stored")
def start_grouping(
    request: Request,
    collection_id: str,
    threshold: Annotated[float | None, Body(description="A log10 ratio.")] = None,
    population: Annotated[str, Body()] = BUNDLED_POPULATION,
) -> Response:
    def run_grouping() -> dict[str, Any]:
        with hold_collection(request, collection_id) as held:
            resolved_population = get_population(request, population)
            result = group(held.location, threshold=threshold, population=resolved_population)
            saved_groups.save_grouping(result)
            return {"summary": result.summary, "report": RENDERERS[type(result)](result)}

    return start_collection_job(request, collection_id, "group", "Grouping", run_grouping)


@router.get("", summary="List some of the stored groups, the largest first")
def list_groups(request: Request, collection_id: str, offset: Offset = 0) -> Response:
    with hold_collection(request, collection_id) as held:
        total, groups = saved_groups.list_groups(
            held.location, offset, GROUPS_PER_BATCH, page_limit=FIRST_MEMBERS
        )
        ungrouped_count = saved_groups.count_ungrouped_pages(held.location)
    rows = [
        vars(each) | {"members": [_describe_member(member) for member in each.members]}
        for each in groups
    ]
    values = {"total": total, "step": GROUPS_PER_BATCH, "ungrouped": ungrouped_count}
    return AsciiJSONResponse(values | {"rows": prepare_display(rows)})


@router.post("/move", summary="Move pages into a group, or into a new one")
def move_pages(
    request: Request,
    collection_id: str,
    ids: Annotated[list[RowId], Body()],
    group_id: Annotated[RowId | None, Body()] = None,
) -> Response:
    with hold_collection(request, collection_id) as held:
        return AsciiJSONResponse({"id": saved_groups.move_pages(held.location, ids, group_id)})


@router.post("/merge", summary="Merge groups into the first")
def merge_groups(
    request: Request, collection_id: str, ids: Annotated[list[RowId], Body(embed=True)]
) -> Response:
    with hold_collection(request, collection_id) as held:
        return AsciiJSONResponse({"id": saved_groups.merge_groups(held.location, ids)})


@router.get("/{group_id}", summary="List some of a group's pages")
def list_members(
    request: Request, collection_id: str, group_id: RowId, offset: Offset = 0
) -> Response:
    with hold_collection(request, collection_id) as held:
        _, members = saved_groups.list_group_members(
            held.location, group_id, offset, MEMBERS_PER_BATCH
        )
    return AsciiJSONResponse(prepare_display([_describe_member(member) for member in members]))


@router.patch("/{group_id}", summary="Name a group")
def name_group(
    request: Request, collection_id: str, group_id: RowId, name: Annotated[str, Body(embed=True)]
) -> Response:
    with hold_collection(request, collection_id) as held:
        saved_groups.name_group(held.location, group_id, name)
    return AsciiJSONResponse({})


@router.delete("/{group_id}/decisions", summary="Let the next grouping change this group")
def clear_decisions(request: Request, collection_id: str, group_id: RowId) -> Response:
    with hold_collection(request, collection_id) as held:
        saved_groups.clear_decisions(held.location, group_id)
    return AsciiJSONResponse({})


@router.post("/{group_id}/case", summary="Open one page against the rest of its group as a case")
def open_group(
    request: Request,
    collection_id: str,
    group_id: RowId,
    page_id: Annotated[RowId, Body()],
    population: Annotated[str, Body()] = BUNDLED_POPULATION,
) -> Response:
    with hold_collection(request, collection_id) as held:
        _, members = saved_groups.list_group_members(held.location, group_id)
        copy_ids = {member.copy_of for member in members if member.page.id == page_id}
        others = [
            member.page.id
            for member in members
            if page_id not in (member.page.id, member.copy_of) and member.page.id not in copy_ids
        ]
        if not others:
            raise UsageError("classes.stored.nothing_to_compare")
        questioned, *known = map(held.open_page, [page_id, *others[:MAX_CASE_PAGES]])
    item = create_case(
        request,
        {questioned.page.name: [questioned.source]},
        {"The rest of its group": [opened.source for opened in known]},
        population=population,
        notes=f"These pages were picked out as alike by grouping “{held.title}”."
        + format_truncation_note(len(others)),
    )
    return AsciiJSONResponse(serialize_item(item))
