"""Layered, long and damaged PDFs. Every file is synthetic."""

import io
import zlib

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image

from benchmarks.file_encodings import convert_to_one_bit, encode_image
from benchmarks.pdfs import PdfPage, build_pdf
from samehand.errors import FileError
from samehand.io import pdf_file
from samehand.io.pages import read_pages
from samehand.io.source import Source
from tests.io.assertions import assert_raises_code
from training.example import EXAMPLE_DIRECTORY

PAGE = Image.open(EXAMPLE_DIRECTORY / "questioned.png").convert("L").crop((80, 60, 480, 300))
PIXELS = np.asarray(PAGE)
BILEVEL = convert_to_one_bit(PAGE)
BILEVEL_PIXELS = np.asarray(BILEVEL.convert("L"))
JPEG = encode_image(PAGE, "JPEG", quality=95)
FULL_PAGE = b"q 96 0 0 57.6 0 0 cm /I0 Do Q "
SCAN_PDF = build_pdf([PdfPage(PAGE)])


def read_pixels(file):
    (page,) = read_pages(file)
    return page.pixels


def add_image(document, image, data=None, **entries):
    entries = {
        "Subtype": Name.Image,
        "Width": image.width,
        "Height": image.height,
        "BitsPerComponent": 1 if image.mode == "1" else 8,
        "Filter": Name.FlateDecode,
    } | entries
    if "ImageMask" not in entries:
        entries["ColorSpace"] = Name.DeviceGray
    return document.make_stream(zlib.compress(image.tobytes()) if data is None else data, **entries)


def add_page(document, images, content=FULL_PAGE, size_pt=(96, 57.6)):
    page = document.add_blank_page(page_size=size_pt).obj
    page.Resources = Dictionary(XObject={f"/I{i}": image for i, image in enumerate(images)})
    page.Contents = document.make_stream(content)
    return page


def serialize_pdf(document):
    file = io.BytesIO()
    document.save(file, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    return file.getvalue()


def encode_group4(image):
    file = encode_image(image, "TIFF", compression="group4")
    tags = Image.open(io.BytesIO(file)).tag_v2
    return file[tags[273][0] :][: tags[279][0]]


def zero_middle(data):
    start = len(data) // 2
    return data[:start] + bytes(len(data) // 8) + data[start + len(data) // 8 :]


CODECS = {
    "Flate": (PAGE, zlib.compress(PAGE.tobytes()), {}),
    "JPEG": (PAGE, JPEG, {"Filter": Name.DCTDecode}),
    "Flate, JPEG": (PAGE, zlib.compress(JPEG), {"Filter": [Name.FlateDecode, Name.DCTDecode]}),
    "JPEG 2000": (PAGE, encode_image(PAGE, "JPEG2000"), {"Filter": Name.JPXDecode}),
    "hex": (PAGE, PAGE.tobytes().hex().encode(), {"Filter": Name.ASCIIHexDecode}),
    "CCITT": (
        BILEVEL,
        encode_group4(BILEVEL),
        {
            "Filter": Name.CCITTFaxDecode,
            "DecodeParms": {"/K": -1, "/Columns": 400},
            "Decode": [1, 0],
        },
    ),
}
# A JBIG2 page information segment, then one generic region coded as Group 4.
JBIG2_SIZE = (400).to_bytes(4) + (240).to_bytes(4) + bytes(8)
JBIG2_REGION = JBIG2_SIZE + b"\0\1" + encode_group4(BILEVEL)
CODECS["JBIG2"] = (
    BILEVEL,
    b"\0\0\0\0\x30\0\1\0\0\0\x13" + JBIG2_SIZE + bytes(3)
    + b"\0\0\0\1\x26\0\1" + len(JBIG2_REGION).to_bytes(4) + JBIG2_REGION,
    {"Filter": Name.JBIG2Decode, "Decode": [1, 0]},
)  # fmt: skip


def build_two_page_pdf(codec, transform=bytes, as_mask=False):
    image, data, entries = CODECS[codec]
    document = pikepdf.new()
    add_page(document, [add_image(document, PAGE)])
    xobject = add_image(document, image, transform(data), **entries)
    if as_mask:
        xobject = add_image(document, Image.new("L", (2, 2)), SMask=xobject)
    add_page(document, [xobject])
    return serialize_pdf(document)


@pytest.mark.parametrize("size_px", [(2, 2), (50, 30), (200, 120)])
@pytest.mark.parametrize("key", ["Mask", "SMask"])
def test_mask_finer_than_image_sets_resolution(key, size_px):
    document = pikepdf.new()
    if key == "Mask":
        mask, expected = add_image(document, BILEVEL, ImageMask=True), BILEVEL_PIXELS
    else:
        mask, expected = add_image(document, Image.fromarray(255 - PIXELS)), PIXELS
    add_page(document, [add_image(document, Image.new("L", size_px), **{key: mask})])
    np.testing.assert_array_equal(read_pixels(serialize_pdf(document)), expected)


def test_stencil_blocks_set_resolution():
    document = pikepdf.new()
    images, content = [add_image(document, Image.new("L", (200, 120), 255))], FULL_PAGE
    for left in range(0, 400, 80):
        content += b"q 19.2 0 0 57.6 %.1f 0 cm /I%d Do Q " % (left * 0.24, len(images))
        images.append(add_image(document, BILEVEL.crop((left, 0, left + 80, 240)), ImageMask=True))
    add_page(document, images, content)
    np.testing.assert_array_equal(read_pixels(serialize_pdf(document)), BILEVEL_PIXELS)


def test_high_resolution_logo_does_not_resample_scan():
    document = pikepdf.new()
    images = [add_image(document, Image.new("L", (1700, 2200), 255)), add_image(document, PAGE)]
    content = b"q 612 0 0 792 0 0 cm /I0 Do Q q 48 0 0 28.8 9 9 cm /I1 Do Q"
    add_page(document, images, content, (612, 792))
    assert read_pixels(serialize_pdf(document)).shape == (2200, 1700)


def build_canvas_pdf(height_pt, stroke_tops_pt):
    document = pikepdf.new()
    strokes = [b"24 %d 48 12 re f" % (height_pt - top - 12) for top in stroke_tops_pt]
    add_page(document, [], b" ".join(strokes), (144, height_pt))
    return serialize_pdf(document)


@pytest.mark.parametrize("height_pt", [2400, 6000, 14400])
def test_long_page_is_drawn_at_300_dpi(height_pt):
    rows, columns = np.nonzero(read_pixels(build_canvas_pdf(height_pt, [120, 1200])) < 128)
    bounds = rows.min(), rows.max() + 1, columns.min(), columns.max() + 1
    np.testing.assert_allclose(bounds, (500, 5050, 100, 300), atol=1)


def test_full_long_page_fits_pixel_limit_or_is_rejected(monkeypatch):
    monkeypatch.setattr(pdf_file, "WORKING_PIXELS", 6_000_000)
    (page,) = read_pages(build_canvas_pdf(6000, [120, 5900]))
    assert page.pixels.size == pytest.approx(6_000_000, rel=0.01)
    assert np.nonzero(page.pixels < 128)[0].max() / page.scale == pytest.approx(24633, abs=5)
    with assert_raises_code(
        FileError, "file.pdf_page_too_long", name="page 1 of image", length_m=pytest.approx(5.08)
    ):
        read_pixels(build_canvas_pdf(14400, [120, 14300]))


@pytest.mark.parametrize(
    "trailing", [b"<p>download</p>\n" * 10_000, bytes(100_000), b"\r\n0\r\n\r\n"], ids=len
)
def test_bytes_after_end_marker_are_ignored(trailing):
    np.testing.assert_array_equal(read_pixels(SCAN_PDF + trailing), PIXELS)


@pytest.mark.parametrize("byte_count", [3, 12, 5000])
def test_truncated_incremental_update_is_rejected(byte_count):
    update = b"9 0 obj\n<</Length 9000>>stream\n" + b"x" * 9000
    with assert_raises_code(FileError, "file.pdf_truncated"):
        read_pixels(SCAN_PDF + update[:byte_count])


@pytest.mark.parametrize("codec", CODECS)
def test_intact_image_is_read(codec):
    pixels = read_pixels(Source(build_two_page_pdf(codec), pages=(2,)))
    assert np.abs(pixels.astype(int) - np.asarray(CODECS[codec][0].convert("L"))).mean() < 1


@pytest.mark.parametrize(
    ("codec", "transform"),
    [
        ("JPEG", lambda data: data[:-2]),
        ("JPEG", lambda data: data[:-2] + bytes(500) + data[-2:]),
        ("JPEG", lambda data: data.replace(b"\x08\x00\xf0\x01\x90", b"\x08\xff\xff\x01\x90", 1)),
        ("Flate", lambda data: data[:-4]),
        ("CCITT", lambda data: data[:-2]),
    ],
    ids=["no end marker", "padding", "unknown height", "no checksum", "no end code"],
)
def test_harmless_encoder_defect_is_accepted(codec, transform):
    actual = read_pixels(Source(build_two_page_pdf(codec, transform), pages=(2,)))
    expected = read_pixels(Source(build_two_page_pdf(codec), pages=(2,)))
    # PDFium overwrites a JPEG's last two bytes with the end marker, which alters the last block.
    np.testing.assert_array_equal(actual[:-8], expected[:-8])


@pytest.mark.parametrize("as_mask", [False, True])
@pytest.mark.parametrize(
    "transform",
    [lambda data: data[: len(data) // 2], lambda data: bytes(len(data)), lambda data: b""],
    ids=["truncated", "zeroed", "empty"],
)
@pytest.mark.parametrize("codec", CODECS)
def test_damaged_image_error_names_page(codec, transform, as_mask, capfd):
    file = build_two_page_pdf(codec, transform, as_mask)
    with assert_raises_code(FileError, "file.pdf_damaged_content", name="page 2 of scan.pdf"):
        list(read_pages(Source(file, name="scan.pdf")))
    assert capfd.readouterr().err == ""
    np.testing.assert_array_equal(read_pixels(Source(file, pages=(1,))), PIXELS)


@pytest.mark.parametrize("codec", ["Flate", "JPEG", "CCITT"])
def test_zeroed_block_is_detected(codec):
    with assert_raises_code(FileError, "file.pdf_damaged_content", name="page 2 of image"):
        list(read_pages(build_two_page_pdf(codec, zero_middle)))


@pytest.mark.parametrize("object_header", [b"3 0 obj", b"4 0 obj"], ids=["image", "content"])
def test_missing_pdf_object_is_rejected(object_header):
    with assert_raises_code(FileError, "file.pdf_damaged_content", name="page 1 of image"):
        read_pixels(SCAN_PDF.replace(object_header, bytes(7), 1))


@pytest.mark.filterwarnings(r"ignore::UserWarning:pikepdf\..*")
@pytest.mark.parametrize("transform", [lambda data: data[: len(data) // 2], zero_middle])
def test_damaged_content_stream_is_rejected(transform):
    document = pikepdf.new()
    strokes = b" ".join(b"%d %d 1 1 re f" % (i * 7 % 90, i * 13 % 47) for i in range(900))
    add_page(document, [], transform(zlib.compress(strokes))).Contents.Filter = Name.FlateDecode
    with assert_raises_code(FileError, "file.pdf_damaged_content", name="page 1 of image"):
        read_pixels(serialize_pdf(document))
