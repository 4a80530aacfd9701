import pytest

import samehand
from tests.toy import LeakCheckingMethod, build_page_rows, render_toy_scan, write_manifest


@pytest.fixture(autouse=True)
def single_process(monkeypatch):
    monkeypatch.setenv("SAMEHAND_WORKERS", "1")


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A directory with the scans of 15 toy writers, their manifest, and `lab.population`."""
    directory = tmp_path_factory.mktemp("lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMEHAND_WORKERS", "1")
        manifest = write_manifest(directory, build_page_rows(range(15), 3))
        samehand.calibrate(manifest, directory / "lab.population", method=LeakCheckingMethod())
    return directory


@pytest.fixture
def toy(lab):
    """The options that choose the toy method and its population."""
    return {"method": LeakCheckingMethod(), "population": lab / "lab.population"}


@pytest.fixture
def scan(tmp_path):
    def save_scan(writer, sample, name=None):
        path = tmp_path / (name or f"{writer}-{sample}.png")
        render_toy_scan(writer, sample).save(path)
        return path

    return save_scan
