import io

import pytest
from PIL import Image

from samehand.errors import FileError, UsageError
from samehand.io.manifest import read_manifest
from samehand.io.pages import expand_source, pair_layouts
from samehand.io.selection import apply_zones
from samehand.io.source import Region, Source, parse_region

ALTO = """<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
<Description><sourceImageInformation><fileName>scan.png</fileName></sourceImageInformation>
</Description>
<Tags><OtherTag ID="a" LABEL="MainZone:column"/><OtherTag ID="b" LABEL="MarginTextZone"/></Tags>
<Layout><Page WIDTH="200" HEIGHT="100" PHYSICAL_IMG_NR="26"><PrintSpace>
<TextBlock TAGREFS="a"><Shape><Polygon POINTS="10 10 150 20 100 90"/></Shape></TextBlock>
<TextBlock TAGREFS="b"><TextLine HPOS="160" VPOS="-5" WIDTH="30" HEIGHT="45"/></TextBlock>
</PrintSpace></Page></Layout></alto>"""
PAGE = """<?xml version="1.0" encoding="UTF-8"?>
<pc:PcGts xmlns:pc="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">
<pc:Page imageFilename="scan.png" imageWidth="200" imageHeight="100">
<pc:TextRegion custom="readingOrder {index:0;} structure {type:MainZone;}">
<pc:Coords points="10,10 150,20 100,90"/></pc:TextRegion>
<pc:TextRegion type="MarginTextZone"><pc:Coords points="160,0 190,0 190,40 160,40"/></pc:TextRegion>
</pc:Page></pc:PcGts>"""
MAIN_ZONE, MARGIN_ZONE = parse_region("10,10 150,20 100,90"), Region(160, 0, 190, 40)


@pytest.fixture
def layout(tmp_path):
    """The path for a layout file, one directory below its image."""
    Image.new("L", (200, 100), 255).save(tmp_path / "scan.png")
    (tmp_path / "page").mkdir()
    return tmp_path / "page" / "layout.xml"


@pytest.mark.parametrize("text", [ALTO, PAGE], ids=["alto", "page"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_layout_expands_to_image_with_zones(layout, tmp_path, text, encoding):
    layout.write_text(text.replace("UTF-8", encoding.removesuffix("-sig")), encoding)
    for zones, expected in (((), (MAIN_ZONE, MARGIN_ZONE)), (("mainzone",), (MAIN_ZONE,))):
        for path in (layout, tmp_path):
            (file,) = expand_source(Source(path, zones=zones))
            assert (file.picture, file.regions) == (tmp_path / "scan.png", expected)


def test_zones_are_scaled_to_resized_image_and_clipped_to_region(layout, tmp_path):
    (tmp_path / "scan.png").unlink()
    Image.new("L", (400, 200), 255).save(tmp_path / "scan.jpg")
    layout.write_text(PAGE.replace("scan.png", r"C:\export\scan.png"))
    (file,) = expand_source(Source(layout, regions=(Region(310, 0, 400, 50),)))
    assert file.regions == (Region(320, 0, 380, 50),)


def test_directory_uses_one_layout_per_image_and_skips_page_without_zone(layout, tmp_path):
    layout.write_text(PAGE)
    layout.with_name("alto.xml").write_text(ALTO)
    layout.with_name("mets.xml").write_text("<mets><alto /></mets>")
    layout.with_name("cover.xml").write_text(PAGE.replace("Main", "Title").replace("scan", "cover"))
    Image.new("L", (200, 100), 255).save(tmp_path / "cover.png")
    (file,) = expand_source(Source(tmp_path, zones=("MainZone",)))
    assert file.regions == (MAIN_ZONE,)


def test_writer_directory_lists_layout_in_place_of_image(layout, tmp_path):
    layout.write_text(PAGE)
    (tmp_path / "scan.png").rename(layout.with_name("scan.png"))
    assert [(entry.path, entry.writer) for entry in read_manifest(tmp_path)] == [(layout, "page")]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("</pc:Page>", "", "invalid_xml"),
        ("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>', "has_doctype"),
        ("150,20", "nan,20", "invalid_coordinates"),
        ("150,20", "150", "invalid_coordinates"),
        ("scan.png", "lost.png", "image_not_found"),
        ('imageWidth="200"', 'imageWidth="100"', "size_mismatch"),
        ("MainZone", "MainZones", "zone_not_found"),
    ],
)
def test_unusable_layout_names_the_cause(layout, old, new, code):
    layout.write_text(PAGE.replace(old, new))
    with pytest.raises(FileError) as raised:
        expand_source(Source(layout, zones=("MainZone",)))
    assert raised.value.code == f"layout.{code}"


def test_image_name_cannot_lead_to_another_directory(layout, tmp_path):
    (tmp_path / "private").mkdir()
    image = (tmp_path / "scan.png").rename(tmp_path / "private" / "scan.png")
    for name in (image, "../private/scan.png", "..%2Fprivate%2Fscan.png"):
        layout.write_text(PAGE.replace("scan.png", str(name)))
        with pytest.raises(FileError, match="which is not there"):
            expand_source(Source(layout))


def test_uploaded_layout_finds_its_image_only_among_uploads(layout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("layout.xml", str(layout)):
        upload = Source(PAGE.replace("scan.png", str(tmp_path / "scan.png")).encode(), name=name)
        with pytest.raises(FileError, match="was not given"):
            expand_source(upload)
    Image.new("L", (200, 100)).save(content := io.BytesIO(), "PNG")
    images = [Source(content.getvalue(), name=f"{name}/scan.png") for name in ("Ann", "Bo")]
    files = pair_layouts([Source(PAGE.encode(), name="Bo/page/1.xml"), *images])
    assert [(file.name, len(file.regions)) for file in files] == [
        ("Ann/scan.png", 0),
        ("Bo/scan.png", 2),
    ]


def test_zone_without_layout_is_an_error(layout, tmp_path):
    with pytest.raises(UsageError, match="none was given"):
        apply_zones([tmp_path], ["MainZone"])


def test_polygon_region_round_trips_and_clips():
    region = parse_region("2:0,0 100,0 0,100")
    assert parse_region(str(region)) == region
    assert str(region.clip(Region(50, 0, 200, 200))) == "2:50,0 100,0 50,50"
    assert region.clip(Region(60, 60, 90, 90)) is None
