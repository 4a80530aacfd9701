import hashlib
import io
import os
import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from benchmarks.file_encodings import (
    LOSSLESS,
    LOSSY,
    NEARLY_THE_SAME_PIXELS,
    SAME_PIXELS,
    STORED_TRANSPOSES,
    encode_heic,
    encode_image,
    encode_transparent,
    encode_with_orientation,
    resample_to_fax,
)
from benchmarks.pdfs import PdfPage, build_pdf
from samehand.errors import FileError, SamehandError, UsageError
from samehand.io import limits
from samehand.io.directories import list_files
from samehand.io.pages import compute_file_sha256, count_pages, read_pages
from samehand.io.source import Region, Source
from tests.io.assertions import assert_raises_code
from training.example import EXAMPLE_DIRECTORY

PAGE = Image.open(EXAMPLE_DIRECTORY / "questioned.png").convert("L").crop((80, 60, 481, 283))
PIXELS = np.asarray(PAGE)
UNIFORM_PAGES = [Image.new("L", (40, 30), level) for level in range(10, 210, 10)]
MULTIPAGE_FILES = {
    "TIFF": encode_image(UNIFORM_PAGES[0], "TIFF", save_all=True, append_images=UNIFORM_PAGES[1:]),
    "PDF": build_pdf(map(PdfPage, UNIFORM_PAGES)),
}
ENCODERS = LOSSLESS | LOSSY


def read_single_page(sample):
    (page,) = read_pages(sample)
    return page


def compute_mean_error(pixels, expected=PIXELS):
    grey = pixels if pixels.ndim == 2 else pixels.mean(axis=2)
    return np.abs(grey.astype(float) - expected).mean()


@pytest.mark.parametrize("encoding", SAME_PIXELS)
def test_read_pages_decodes_lossless_encodings_exactly(encoding):
    np.testing.assert_array_equal(read_single_page(SAME_PIXELS[encoding](PAGE)).pixels, PIXELS)


@pytest.mark.parametrize("encoding", NEARLY_THE_SAME_PIXELS)
def test_read_pages_decodes_lossy_encodings_within_tolerance(encoding):
    assert compute_mean_error(read_single_page(NEARLY_THE_SAME_PIXELS[encoding](PAGE)).pixels) < 2


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED_TRANSPOSES)
def test_read_pages_applies_exif_orientation(file_format, orientation):
    file = encode_with_orientation(PAGE, file_format, orientation, lossless=True)
    np.testing.assert_array_equal(read_single_page(file).pixels, PIXELS)


def test_heic_orientation_is_applied_once():
    exif = Image.Exif()
    exif[0x0112] = 6
    file = encode_heic(PAGE.transpose(STORED_TRANSPOSES[6]), exif=exif.tobytes())
    assert compute_mean_error(read_single_page(file).pixels) < 2


@pytest.mark.parametrize(
    "file", [lambda page: encode_image(page, "PNG"), lambda p: build_pdf([PdfPage(p)])]
)
def test_read_pages_preserves_channel_order(file):
    blue = ImageOps.colorize(PAGE, (20, 40, 160), (250, 245, 230))
    np.testing.assert_array_equal(read_single_page(file(blue)).pixels, np.asarray(blue))


def test_transparent_white_ink_is_composited_on_black():
    file = encode_image(encode_transparent(PAGE, "white"), "PNG")
    np.testing.assert_array_equal(read_single_page(file).pixels, 255 - PIXELS)


def test_transparent_palette_entry_becomes_white():
    image = Image.fromarray((PIXELS < 128).astype(np.uint8))
    image.putpalette([0, 0, 0, 30, 30, 30])
    pixels = read_single_page(encode_image(image, "PNG", transparency=0)).pixels
    np.testing.assert_array_equal(pixels, np.where(PIXELS < 128, 30, 255))


@pytest.mark.parametrize(
    "file",
    [
        encode_image(resample_to_fax(PAGE), "TIFF", dpi=(204, 98)),
        encode_with_orientation(resample_to_fax(PAGE), "TIFF", 6, dpi=(98, 204)),
        encode_with_orientation(resample_to_fax(PAGE), "JPEG", 8, dpi=(98, 204), quality=95),
        build_pdf([PdfPage(resample_to_fax(PAGE), dpi=(204, 98))]),
    ],
    ids=["TIFF", "turned TIFF", "turned JPEG", "PDF"],
)
def test_fax_is_resampled_to_square_pixels(file):
    assert compute_mean_error(read_single_page(file).pixels) < 5


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_pdf_scan_with_margin_is_not_resampled(rotate):
    page = PdfPage(PAGE.rotate(rotate, expand=True), rotate=rotate, margin_pt=7.31)
    pixels = read_single_page(build_pdf([page])).pixels
    np.testing.assert_array_equal(pixels[pixels < 255], PIXELS[PIXELS < 255])


@pytest.mark.parametrize("has_scan", [True, False])
def test_pdf_ink_annotations_are_rendered(has_scan):
    stroke = np.array([[20, 10], [300, 10]])
    pixels = read_single_page(
        build_pdf([PdfPage(PAGE, strokes=[stroke], has_scan=has_scan)])
    ).pixels
    assert pixels.shape == (*PIXELS.shape, 3)
    assert pixels[10, 20:300, 0].max() < 60
    assert compute_mean_error(pixels[20:], PIXELS[20:] if has_scan else 255) == 0


def test_pdf_annotation_on_low_resolution_scan_is_rendered_at_300_dpi():
    page = PdfPage(PAGE, dpi=(100, 100), strokes=[np.array([[20, 10], [300, 10]])])
    assert read_single_page(build_pdf([page])).pixels.shape[:2] == (3 * PAGE.height, 3 * PAGE.width)


@pytest.mark.parametrize("file_format", MULTIPAGE_FILES)
def test_read_pages_applies_page_selection(file_format):
    file = MULTIPAGE_FILES[file_format]
    assert count_pages(file) == 20
    assert [page.pixels[0, 0] for page in read_pages(file)] == list(range(10, 210, 10))
    selected = read_pages(Source(file, pages=(17, 2, 2)))
    assert [(page.number, page.pixels[0, 0]) for page in selected] == [(2, 20), (17, 170)]
    for source in (Source(file, pages=(21,)), Source(file, regions=(Region(0, 0, 5, 5, 21),))):
        with assert_raises_code(
            UsageError, "selection.page_out_of_range", page_number=21, page_count=20
        ):
            next(read_pages(source))


def test_count_pages_excludes_thumbnails():
    thumbnail = PAGE.reduce(4)
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    assert count_pages(encode_image(PAGE, "TIFF", save_all=True, append_images=[thumbnail])) == 1
    assert (
        count_pages(encode_image(PAGE, "MPO", save_all=True, append_images=[PAGE.reduce(4)])) == 1
    )


def test_pdf_reading_is_thread_safe():
    with ThreadPoolExecutor(4) as threads:
        counts = threads.map(lambda file: len(list(read_pages(file))), [MULTIPAGE_FILES["PDF"]] * 8)
    assert list(counts) == [20] * 8


@pytest.mark.parametrize(
    "image",
    [
        PAGE,
        PAGE.convert("RGBA"),
        PIXELS,
        PIXELS[..., None],
        np.asfortranarray(PIXELS),
        PIXELS / 255,
        PIXELS.astype(np.float32),
        PIXELS.astype(np.int64),
        PIXELS.astype(">u2") * 257,
        np.dstack([PIXELS] * 3),
    ],
    ids=lambda image: str(getattr(image, "dtype", "image")),
)
def test_read_pages_accepts_images_and_arrays(image):
    page = read_single_page(image)
    np.testing.assert_array_equal(page.pixels, PIXELS)
    assert (
        page.sha256
        == read_single_page(PIXELS).sha256
        != read_single_page(PIXELS.reshape(PIXELS.shape[::-1])).sha256
    )


@pytest.mark.parametrize("image", [np.zeros(5), np.zeros((0, 4)), np.zeros((3, 9, 9)), 7, None])
def test_read_pages_rejects_non_image_input(image):
    with pytest.raises(UsageError):
        read_single_page(image)


def test_format_detection_ignores_file_name(tmp_path):
    path = tmp_path / "رسالة 信 é.jpg"
    path.write_bytes(build_pdf([PdfPage(PAGE)]))
    page = read_single_page(path)
    np.testing.assert_array_equal(page.pixels, PIXELS)
    assert page.name == str(path)
    assert page.sha256 == compute_file_sha256(path) == hashlib.sha256(path.read_bytes()).hexdigest()


def test_list_files_returns_visible_files_in_natural_order(tmp_path):
    expected_names = ["a2.png", "A10.png", "more/b", "scan.txt"]
    for name in [*expected_names, ".hidden.png", "._a2.png", ".git/x.png", "Thumbs.db"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(encode_image(UNIFORM_PAGES[0], "PNG"))
    (tmp_path / "notes.txt").write_text("scanned on Monday")
    (tmp_path / "more" / "loop").symlink_to(tmp_path)
    assert list_files(tmp_path) == [tmp_path / name for name in expected_names]
    assert [page.name for page in read_pages(tmp_path)] == [
        str(tmp_path / name) for name in expected_names
    ]


def test_tuple_member_pages_override_tuple_pages():
    file = MULTIPAGE_FILES["TIFF"]
    sample = Source((Source(file, name="a", pages=(3,)), Source(file, name="b")), pages=(5,))
    assert [(page.name, page.number) for page in read_pages(sample)] == [("a", 3), ("b", 5)]


@pytest.mark.parametrize("encoding", ["JPEG", "WebP, lossless", "TIFF, LZW", "PDF, lossless scan"])
def test_page_over_working_pixels_is_downsampled(encoding, monkeypatch):
    monkeypatch.setattr(limits, "WORKING_PIXELS", 30_000)
    even = PAGE.crop((0, 0, 400, 222))
    page = read_single_page(ENCODERS[encoding](even))
    assert page.scale == 0.5
    assert compute_mean_error(page.pixels, np.asarray(even.reduce(2))) < 3


def build_png_with_size(width, height):
    file = encode_image(UNIFORM_PAGES[0], "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "file.empty"),
        (b"Dear Sir,", "file.unsupported_format"),
        (build_pdf([PdfPage(PAGE)], encrypted=True), "file.pdf_encrypted"),
        (build_pdf([]), "file.pdf_unreadable"),
        (build_png_with_size(13_300, 13_300), "file.image_too_large"),
        (build_png_with_size(60_000, 60_000), "file.too_many_pixels"),
        (build_png_with_size(40_000, 10), "file.image_too_large"),
        (
            build_pdf([PdfPage(PAGE)]).replace(b"401/Height 223", b"20000/Height 9999"),
            "file.image_too_large",
        ),
    ],
    ids=range(8),
)
def test_invalid_file_error_has_code_and_file_name(content, code):
    with pytest.raises(FileError) as raised:
        read_single_page(Source(content, name="letter.png"))
    assert raised.value.code == code
    assert raised.value.diagnostic.parameters["name"].endswith("letter.png")


@pytest.mark.parametrize("encoding", ENCODERS)
def test_truncated_file_is_rejected(encoding, capfd):
    file = ENCODERS[encoding](PAGE)
    with pytest.raises(FileError) as raised:
        list(read_pages(file[: len(file) * 3 // 5]))
    assert raised.value.code in ("file.damaged", "file.pdf_truncated")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("file_format", MULTIPAGE_FILES)
def test_count_pages_rejects_more_than_max_pages(file_format, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 19)
    with assert_raises_code(FileError, "file.too_many_pages", max_pages=19):
        count_pages(MULTIPAGE_FILES[file_format])


def test_read_pages_rejects_invalid_paths(tmp_path):
    for path, code in [
        (tmp_path / "gone.png", "file.not_found"),
        (tmp_path, "file.empty_directory"),
        (os.devnull, "file.not_regular"),
        ("a\0b", "file.invalid_name"),
        ("x" * 5000, "file.unreadable"),
    ]:
        with assert_raises_code(FileError, code):
            read_single_page(path)


@pytest.mark.parametrize("file_format", MULTIPAGE_FILES)
def test_read_pages_leaves_warning_filters_unchanged(file_format):
    count_pages(MULTIPAGE_FILES[file_format])  # Imports the decoder.
    expected = list(warnings.filters)
    list(read_pages(MULTIPAGE_FILES[file_format]))
    assert warnings.filters == expected


@pytest.mark.filterwarnings("error")
def test_warning_raised_by_caller_filter_is_not_reported_as_damage(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", PIXELS.size - 1)
    with pytest.raises(Image.DecompressionBombWarning):
        read_single_page(encode_image(PAGE, "PNG"))


@pytest.fixture(scope="module")
def small_files():
    return [encoding(PAGE.crop((0, 40, 96, 104))) for encoding in ENCODERS.values()]


@pytest.mark.filterwarnings(r"ignore:::PIL\..*")
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_fuzzed_file_yields_pages_or_samehand_error(small_files, data):
    file = io.BytesIO(small_files[data.draw(st.integers(0, len(small_files) - 1))])
    size = len(file.getvalue())
    offsets = st.integers(0, 160) | st.integers(0, size) | st.integers(max(0, size - 200), size)
    for offset, noise in data.draw(st.lists(st.tuples(offsets, st.binary(min_size=1, max_size=4)))):
        file.seek(offset)
        file.write(noise)
    try:
        pages = list(read_pages(file.getvalue()))
    except SamehandError as error:
        assert "\n" not in str(error)
    else:
        assert pages
        for page in pages:
            assert page.pixels.dtype == np.uint8
            assert page.pixels.size and page.pixels.shape[2:] in ((), (3,))
