import pytest

from samehand.errors import UsageError
from samehand.io.source import Region, parse_pages, parse_region
from tests.io.assertions import assert_raises_code


def test_parse_pages_sorts_and_deduplicates():
    assert parse_pages("5, 1,3-5 ,7–8") == (1, 3, 4, 5, 7, 8)


@pytest.mark.parametrize("text", ["", "0", "3-1", "2-", "-1", "one", "1.5", "1-999999999"])
def test_parse_pages_rejects_invalid_list(text):
    with assert_raises_code(UsageError, "selection.invalid_pages", text=text):
        parse_pages(text)


@pytest.mark.parametrize(
    ("text", "region"),
    [("10, 20, 300, 400", Region(10, 20, 300, 400)), ("2:0,0,5,6", Region(0, 0, 5, 6, page=2))],
)
def test_parse_region_round_trips(text, region):
    assert parse_region(text) == region == parse_region(str(region))


@pytest.mark.parametrize("text", ["", "1,2,3", "0:1,2,3,4", "0,0,0.5,0.5"])
def test_parse_region_rejects_invalid_syntax(text):
    with assert_raises_code(UsageError, "selection.invalid_region", text=text):
        parse_region(text)


def test_parse_region_rejects_empty_rectangle():
    with assert_raises_code(UsageError, "selection.empty_region"):
        parse_region("500,500,200,100")
