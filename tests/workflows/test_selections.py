import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand import Region, Source
from samehand.cli.main import main
from samehand.io.selection import parse_sample_files
from samehand.io.source import parse_pages
from samehand.methods.registry import get_method
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.report.case import render_case_report
from samehand.report.repeat_command import format_command
from tests.synthetic_words import write_words

EXAMPLE = BUNDLED_DIRECTORY / "example"


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    directory = tmp_path_factory.mktemp("words")
    write_words(directory, ("lemon", "garden"), 4, "w")
    return directory / "w0"


def save_pages(path, page_paths):
    first, *others = map(Image.open, page_paths)
    first.save(path, save_all=True, append_images=others)
    return path


@pytest.mark.parametrize("method", ["free-text", "same-text", "negative-samples", "signature"])
def test_tuple_members_keep_their_regions(method, words):
    path = EXAMPLE / "questioned.png" if method == "free-text" else words / "d0/garden.png"
    width, height = Image.open(path).size
    whole = Source(path)
    part = replace(whole, regions=(Region(0, 0, width * 2 // 3, height),))
    preprocess = get_method(method).preprocess_source
    (expected_part,), (expected_whole,) = preprocess(part), preprocess(whole)
    first, second = preprocess(Source((part, whole)))
    assert not np.array_equal(expected_part.mask, expected_whole.mask)
    assert np.array_equal(first.mask, expected_part.mask)
    assert np.array_equal(second.mask, expected_whole.mask)
    assert (first.regions, second.regions) == (part.regions, ())


def test_member_with_regions_only_on_unselected_pages_is_an_error():
    member = Source(b"", (1,), (Region(0, 0, 9, 9, 2),), name="a.pdf")
    with pytest.raises(samehand.UsageError, match=r"no region is on a chosen page of a\.pdf"):
        samehand.verify(Source((Source(EXAMPLE / "other.png"), member)), EXAMPLE / "known-1.png")


def test_command_repeats_selections_of_signatures_and_sentences(words, tmp_path, capsys):
    signatures = save_pages(tmp_path / "a.tif", [words / f"d{n}/garden.png" for n in (1, 2)])
    sentences = save_pages(tmp_path / "b.tif", [words / f"d{n}/lemon.png" for n in (0, 1, 2)])
    regions = Region(0, 0, 999, 999, 1), Region(0, 0, 999, 999, 2)
    case = samehand.examine(
        Source(words / "d0/garden.png", name="cheque", text="garden"),
        Source(signatures, regions=regions, text="garden"),
        method="signature",
        sentence=Source(sentences, (1,)),
        known_sentence=Source(sentences, (2, 3)),
        text="lemon",
    )
    assert main([*shlex.split(format_command(case.request))[1:], "--json"]) == 0
    repeated = json.loads(capsys.readouterr().out)
    assert (repeated["score"], repeated["log10_lr"]) == (case.result.score, case.result.log10_lr)
    report = render_case_report(case)
    assert f"a.tif</bdi>; pages 1-2; regions {regions[0]} and {regions[1]}" in report
    assert "b.tif</bdi>; pages 2-3; read as “<bdi>lemon lemon</bdi>”" in report


def test_record_omits_blank_pages_and_copies(tmp_path):
    Image.new("L", (900, 900), 255).save(tmp_path / "blank.png")
    path = save_pages(tmp_path / "a.tif", [tmp_path / "blank.png", EXAMPLE / "known-1.png"])
    case = samehand.examine(
        EXAMPLE / "questioned.png", [Source(path, (1, 2)), EXAMPLE / "known-1.png"]
    )
    report = render_case_report(case)
    assert "a.tif</bdi>; page 2" in report
    assert "known-1.png</bdi>; no writing was used" in report


@pytest.mark.parametrize(
    "arguments", [["q"], ["q", "a", "b"], ["q", "a", "page=1"], ["q", "a", "pages=1", "pages=2"]]
)
def test_malformed_sample_file_is_an_error(arguments):
    with pytest.raises(samehand.UsageError, match="takes NAME PATH"):
        parse_sample_files([arguments])


def test_unused_sample_file_is_an_error(capsys):
    assert main(["verify", "a.png", "--known", "b.png", "--sample-file", "q", "c.png"]) == 2
    assert "'q', which is not used" in capsys.readouterr().err


def test_page_numbers_may_have_a_zero_fraction():
    assert parse_pages("1.0, 3.00-4") == (1, 3, 4)
    with pytest.raises(samehand.UsageError, match="not a list of pages"):
        parse_pages("1.3")
