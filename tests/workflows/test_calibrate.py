import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import samehand
from samehand.population.archive import save_population
from tests.toy import LeakCheckingMethod, build_page_rows, render_toy_scan, write_manifest


def test_population_file_round_trips_to_identical_bytes(lab, tmp_path):
    population = samehand.load_population(lab / "lab.population")
    assert (population.writers, population.documents) == (15, 45)
    assert population.validation.figures.same_pairs == 45
    assert population.bounds[0] >= -np.log10(46) and population.bounds[1] <= np.log10(946)
    save_population(population, tmp_path / "again")
    assert samehand.load_population((tmp_path / "again").read_bytes()).sha256 == population.sha256


def test_calibrate_refuses_too_few_writers_without_output(tmp_path):
    manifest = write_manifest(
        tmp_path, build_page_rows(range(4)) + build_page_rows(range(4, 20), 1)
    )
    with pytest.raises(samehand.Refusal, match="Too few writers to calibrate: 4 have"):
        samehand.calibrate(manifest, tmp_path / "out", method=LeakCheckingMethod())
    assert not (tmp_path / "out").exists()


def test_calibrate_pairs_writers_only_within_a_manifest(tmp_path):
    manifests = [write_manifest(tmp_path / name, build_page_rows(range(6))) for name in "ab"]
    for writer in range(6):
        for page in range(2):
            render_toy_scan(writer + 30, page).save(tmp_path / "b" / f"{writer}-{page}.png")
    result = samehand.calibrate(manifests, method=LeakCheckingMethod())
    figures = result.population.validation.figures
    assert (result.population.writers, figures.different_pairs) == (12, 2 * 15 * 4)
    assert result.warnings[0].code == "population.few_writers"


def test_renewal_reads_unchanged_scans_and_falls_back_to_ink(tmp_path):
    manifest = write_manifest(tmp_path / "scans", build_page_rows(range(10)))
    path = tmp_path / "old.population"
    old = samehand.calibrate(manifest, path, method=LeakCheckingMethod()).population
    (tmp_path / "scans" / "0-0.png").unlink()
    render_toy_scan(99, 0).save(tmp_path / "scans" / "1-0.png")
    read_paths = []

    class NewerModel(LeakCheckingMethod):
        def preprocess_source(self, source):
            read_paths.append(source.picture)
            return super().preprocess_source(source)

    case = samehand.examine(
        render_toy_scan(50, 0),
        render_toy_scan(50, 1),
        method=NewerModel(model_version="2"),
        population=path,
    )
    vectors = case.population.members.features.vectors
    assert np.array_equal(vectors, 2 * old.members.features.vectors)
    assert len(read_paths) == 18 + 2
    assert case.result.log10_lr > 0 and case.result.warnings[0].code == "population.renewed"
    assert samehand.load_population(path).sha256 == old.sha256


def test_renewal_without_stored_ink_raises_file_error(toy):
    inkless = replace(
        samehand.load_population(toy["population"]), source_inks=None, model_version="0"
    )
    with pytest.raises(samehand.FileError, match="another model"):
        samehand.verify(
            render_toy_scan(50, 0),
            render_toy_scan(50, 1),
            method=LeakCheckingMethod(),
            population=inkless,
        )


def test_corrupt_population_raises_file_error_or_loads_unchanged(lab):
    intact = (lab / "lab.population").read_bytes()
    expected = samehand.load_population(intact).statistics_sha256
    rng = np.random.default_rng(0)
    offsets = [*rng.integers(len(intact), size=30), *(len(intact) - rng.integers(1, 2500, 60))]
    flipped = [
        intact[:offset] + bytes([intact[offset] ^ 0x55]) + intact[offset + 1 :]
        for offset in offsets
    ]
    error_count = 0
    for content in (b"", b"text", intact[:999], intact[:-30], *flipped):
        try:
            assert samehand.load_population(content, "lab").statistics_sha256 == expected
        except samehand.FileError as error:
            error_count += 1
            assert error.code in ("population.damaged", "population.too_large") and "\n" not in str(
                error
            )
    assert error_count > 40


def test_load_population_rejects_newer_format_and_pickles(lab, tmp_path):
    with zipfile.ZipFile(tmp_path / "new", "w") as archive:
        archive.writestr("samehand-population.json", json.dumps({"format_version": 99}))
    with pytest.raises(samehand.FileError, match="newer samehand"):
        samehand.load_population(tmp_path / "new")
    shutil.copy(lab / "lab.population", tmp_path / "pickled")
    with (
        zipfile.ZipFile(tmp_path / "pickled", "a") as archive,
        archive.open("statistics/x.npy", "w") as entry,
    ):
        np.save(entry, np.array([{}]), allow_pickle=True)
    with pytest.raises(samehand.FileError, match="damaged"):
        samehand.load_population(tmp_path / "pickled")
