"""Unusual TIFF layouts, malformed EXIF, further formats and negatives. Every file is synthetic."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from benchmarks.file_encodings import encode_image
from samehand.errors import FileError
from samehand.imaging.binarization import is_light_on_dark
from samehand.io import limits
from samehand.io.directories import detect_file_format
from samehand.io.pages import read_pages
from samehand.preprocessing.cleaning import clean_page
from tests.io.assertions import assert_raises_code
from training.example import EXAMPLE_DIRECTORY

FULL_PAGE = Image.open(EXAMPLE_DIRECTORY / "questioned.png").convert("L")
PAGE = FULL_PAGE.crop((80, 60, 480, 300))
PIXELS = np.asarray(PAGE)
THUMBNAIL = PIXELS[::4, ::4]


def read_pixels(file):
    (page,) = read_pages(file)
    return page.pixels


def write_tiff(images, **file_options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **file_options) as writer:
        for pixels, options in images:
            writer.write(pixels, metadata=None, **options)
    return file.getvalue()


MASK = (np.ones(PIXELS.shape, bool), {"photometric": "mask", "subfiletype": 4})
TIFF_LAYOUTS = {
    "page in SubIFD": [(THUMBNAIL, {"subfiletype": 1, "subifds": 1}), (PIXELS, {})],
    "unflagged thumbnail": [(THUMBNAIL, {"subifds": 1}), (PIXELS, {})],
    "pyramid": [(PIXELS, {"subifds": 1}), (THUMBNAIL, {"subfiletype": 1})],
    "mask last": [(PIXELS, {}), MASK],
    "mask first": [MASK, (PIXELS, {})],
}


@pytest.mark.parametrize("options", [{}, {"bigtiff": True}, {"byteorder": ">"}], ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("layout", TIFF_LAYOUTS)
def test_tiff_yields_only_full_resolution_pages(layout, compression, options, tmp_path):
    images = [
        (pixels, tags | {"compression": compression}) for pixels, tags in TIFF_LAYOUTS[layout]
    ]
    path = tmp_path / "scan.tif"
    path.write_bytes(write_tiff([*images, (PIXELS[::-1], {"compression": compression})], **options))
    for file in (path, path.read_bytes()):
        np.testing.assert_array_equal(
            [page.pixels for page in read_pages(file)], [PIXELS, PIXELS[::-1]]
        )


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("bands", [(PIXELS, 0 * PIXELS + 255), (0 * PIXELS, 255 - PIXELS)])
def test_tiff_16_bit_grey_alpha_is_decoded(bands, planar):
    pixels = np.stack(bands, axis=-1 if planar == "contig" else 0).astype(np.uint16) * 257
    options = {"photometric": "minisblack", "extrasamples": [2], "planarconfig": planar}
    file = write_tiff([(pixels, options | {"compression": "zlib"})])
    np.testing.assert_array_equal(read_pixels(file), PIXELS)


def test_unsupported_tiff_error_names_page_and_pixel_format():
    file = write_tiff([(PIXELS, {}), (np.zeros((9, 9, 3)), {"photometric": "rgb"})])
    with assert_raises_code(
        FileError, "file.unsupported_tiff", name="page 2 of image", bits_per_sample="(64, 64, 64)"
    ):
        list(read_pages(file))


def test_tiff_with_truncated_second_page_is_rejected():
    file = write_tiff([(PIXELS, {}), (PIXELS, {})])
    second_offset = tifffile.TiffFile(io.BytesIO(file)).pages[1].offset
    for byte_count in (0, 10, 40, 100):
        with assert_raises_code(FileError, "file.damaged"):
            list(read_pages(file[: second_offset + byte_count]))


@pytest.mark.filterwarnings(r"ignore::UserWarning:PIL\..*")
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif", [b"http://ns.adobe.com/", b"II*\0\x08", b"MM\0*\0\0\0\x08\xff\xff"]
)
def test_malformed_exif_is_ignored(image_format, exif):
    file = encode_image(PAGE, image_format, exif=b"Exif\0\0" + exif, dpi=(300, 300))
    np.testing.assert_array_equal(read_pixels(file), read_pixels(encode_image(PAGE, image_format)))


def test_generic_brand_is_resolved_by_compatible_brands():
    assert detect_file_format(b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif") == "AVIF"
    assert detect_file_format(b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic") == "HEIF"


@pytest.mark.parametrize("size_px", [(400, 240), (399, 237)])
def test_large_jpeg_2000_is_decoded_at_half_size(size_px, monkeypatch):
    monkeypatch.setattr(limits, "WORKING_PIXELS", 30_000)
    image = PAGE.crop((0, 0, *size_px))
    (page,) = read_pages(encode_image(image, "JPEG2000"))
    assert page.scale == 0.5
    assert np.abs(page.pixels.astype(int) - np.asarray(image.reduce(2))).mean() < 6


def build_negative(border_px, angle=0):
    film = ImageOps.expand(ImageOps.invert(FULL_PAGE), (0, 600), 0).point(
        lambda value: 40 + 0.8 * value
    )
    return ImageOps.expand(film, border_px, 245).rotate(angle, fillcolor=245)


@pytest.mark.parametrize("angle", [0, 3])
@pytest.mark.parametrize("border_px", [20, 120, 700, (200, 0, 0, 200)])
def test_is_light_on_dark_detects_bordered_negative(border_px, angle):
    negative = np.asarray(build_negative(border_px, angle))
    assert is_light_on_dark(negative)
    assert not is_light_on_dark(255 - negative)


def test_dim_page_with_light_border_is_not_inverted():
    page = ImageOps.expand(FULL_PAGE.point(lambda value: 0.45 * value), 120, 255)
    assert not is_light_on_dark(np.asarray(page))


def test_clean_page_preserves_ink_of_bordered_negative():
    actual, expected = (
        clean_page(next(read_pages(image))).ink.mask.sum()
        for image in (build_negative(120), FULL_PAGE)
    )
    assert actual == pytest.approx(expected, rel=0.05)
