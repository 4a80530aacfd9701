import hashlib
import json
import shlex
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image

import samehand
from samehand import Region, Source
from samehand.cli.main import parse_arguments
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.io.selection import apply_selection, apply_selections
from samehand.report.repeat_command import format_command
from samehand.workflows.request import Request
from tests.toy import LeakCheckingMethod, render_toy_scan

BLANK = Image.new("L", (140, 150), 255)


def test_verify_lr_has_correct_sign_within_bounds(toy, scan):
    same = samehand.verify(scan(50, 0), [scan(50, 1)], **toy)
    other = samehand.verify(scan(50, 0), [scan(51, 1)], **toy)
    assert same.bounds[0] <= other.log10_lr < -1 and 1 < same.log10_lr <= same.bounds[1]
    assert same.interval[0] <= same.log10_lr <= same.interval[1]
    assert same.score > other.score
    assert same.verbal.endswith("for the same writer")
    assert other.verbal.endswith("for different writers")
    assert same.lines()[0].startswith("Likelihood ratio ")
    assert "decision" not in json.loads(json.dumps(same.to_dict(), allow_nan=False))


def test_verify_scores_all_input_types_equally(toy, scan):
    path, image = scan(50, 0), render_toy_scan(50, 0)
    forms = (path, str(path), path.read_bytes(), image, np.asarray(image))
    assert len({samehand.verify(form, scan(50, 1), **toy).score for form in forms}) == 1


def test_refused_case_keeps_file_hashes(toy, scan, tmp_path):
    BLANK.save(blank := tmp_path / "blank.png")
    case = samehand.examine(blank, [scan(50, 1)], **toy)
    values = case.result.to_dict()
    assert values["outcome"] == "refused" and "blank.png" in values["reason"]
    assert values["reason_code"] == values["diagnostics"][0]["code"] == "case.no_handwriting"
    assert values["score"] is values["log10_lr"] is values["verbal"] is None
    assert case.questioned.files == ((str(blank), hashlib.sha256(blank.read_bytes()).hexdigest()),)


def test_verify_refuses_copy_on_both_sides(toy, scan):
    result = samehand.verify(scan(50, 0), [scan(50, 1), scan(50, 0, "copy.bmp")], **toy)
    assert result.outcome == "refused"
    assert result.reason.code == "case.copied_sample" and "copy.bmp" in result.reason


def test_duplicate_known_samples_count_once(toy, scan):
    known = [scan(50, 1), scan(50, 2)]
    once = samehand.verify(scan(50, 0), known, **toy)
    twice = samehand.verify(scan(50, 0), [*known, known[0], scan(50, 2, "again.tif")], **toy)
    assert (twice.score, twice.log10_lr) == (once.score, once.log10_lr)
    assert len(twice.warnings) == 2 and not once.warnings


def test_inconsistent_known_samples_are_refused_by_name(toy, scan):
    known = [scan(50, 1), scan(58, 0, "odd.png"), scan(50, 2)]
    result = samehand.verify(scan(50, 0), known, **toy)
    assert (
        "odd.png differs from" in result.reason and result.reason.code == "case.inconsistent_known"
    )


def test_member_writer_is_left_out_of_statistics(toy, lab, tmp_path):
    Image.open(lab / "3-0.png").save(resaved := tmp_path / "other name.bmp")
    case = samehand.examine(resaved, [render_toy_scan(3, 7)], **toy)
    assert case.result.log10_lr > 0 and case.result.warnings[0].code == "population.member_scans"
    assert len(case.statistics["rows"]) == 12 * 3


def test_decision_follows_lr_and_requires_supported_rate(toy, scan):
    options_with_rate = {**toy, "false_accept": 0.01}
    assert (
        samehand.verify(scan(50, 0), scan(50, 1), **options_with_rate).to_dict()["decision"]
        == "accept"
    )
    assert samehand.verify(scan(50, 0), scan(51, 1), **options_with_rate).decision == "reject"
    assert samehand.verify(BLANK, scan(51, 1), **options_with_rate).to_dict()["decision"] is None
    with pytest.raises(samehand.UsageError, match="too few to promise"):
        samehand.verify(scan(50, 0), scan(50, 1), **toy, false_accept=1e-5)


def test_method_ceiling_narrows_bounds_with_warning(toy, scan):
    @dataclass(frozen=True)
    class Capped(LeakCheckingMethod):
        def score_pairs(self, *sides):
            scores = super().score_pairs(*sides)
            return replace(
                scores,
                ceiling=np.full_like(scores.values, 0.5),
                ceiling_warning=Diagnostic("stored.note", text="Capped."),
            )

    result = samehand.verify(scan(50, 0), scan(50, 1), **{**toy, "method": Capped()})
    assert result.log10_lr == result.bounds[1] == result.interval[1] == 0.5
    assert result.warnings == ("Capped.",)


def test_capped_lr_is_not_accepted(toy, scan):
    @dataclass(frozen=True)
    class Capped(LeakCheckingMethod):
        def score_pairs(self, *sides):
            scores = super().score_pairs(*sides)
            return replace(scores, ceiling=np.zeros_like(scores.values))

    def get_decision(**options):
        return samehand.verify(
            scan(50, 0), scan(50, 1), **toy | options, false_accept=0.05
        ).decision

    assert (get_decision(), get_decision(method=Capped())) == ("accept", "reject")


@pytest.mark.parametrize(
    ("known", "options", "message"),
    [
        ([], {}, "no known writing"),
        (5, {}, "must be a path"),
        ([BLANK], {"text": "word"}, "does not use `text`"),
        ([BLANK], {"false_accept": 5}, "between 0 and 1"),
        ([BLANK], {"sentence": BLANK}, "go together"),
        ([BLANK], {"method": "guess"}, "no method"),
        ([BLANK], {"method": "decision-fusion"}, "made for the method toy"),
        ([BLANK], {"method": "plain-distance", "population": None}, "needs a population"),
    ],
)
def test_invalid_arguments_raise_usage_error(toy, known, options, message):
    with pytest.raises(samehand.UsageError, match=message):
        samehand.verify(BLANK, known, **{**toy, **options})


def test_repeat_command_round_trips_request():
    questioned = Source(
        "-a b.pdf", (1, 2, 3, 7), (Region(0, 0, 5, 9, 2), Region(1, 2, 3, 4)), "-it's"
    )
    known = Source("k.pdf", (4,), text="-it's"), Source("$(k).png", (), (Region(1, 1, 8, 8),), "b")
    command = format_command(Request(questioned, known, "same-text", "lab file", 0.01))
    args = parse_arguments(shlex.split(command)[1:])
    parsed = [
        replace(
            apply_selection(args.questioned, args.pages, "+".join(args.region)), text=args.text
        ),
        *apply_selections(args.known, args.known_pages, args.known_region, args.known_text),
    ]
    for original, repeated in zip([questioned, *known], parsed, strict=True):
        assert vars(original) == vars(repeated) | {"picture": repeated.picture.removeprefix("./")}
    assert (args.method, args.population, args.false_accept) == ("same-text", "lab file", 0.01)


def test_known_selections_apply_to_all_or_each_file():
    assert [source.pages for source in apply_selections(["a", "b"], ["2"])] == [(2,), (2,)]
    with pytest.raises(samehand.UsageError, match="2 times for 3"):
        apply_selections(["a", "b", "c"], regions=["all", "0,0,5,5"])


@pytest.mark.parametrize("options", [{"pages": 3}, {"pages": "1-2"}, {"regions": [(0, 0, 9, 9)]}])
def test_source_rejects_malformed_pages_and_regions(options):
    with pytest.raises(samehand.UsageError, match="write it as in"):
        samehand.Source("page.png", **options)
