"""Encoders of a grey page, for the file formats and variants that users submit."""

import io
from collections.abc import Callable

import numpy as np
from PIL import ExifTags, Image, ImageOps

from benchmarks.pdfs import PdfPage, build_pdf

Encoder = Callable[[Image.Image], bytes]
Transpose = Image.Transpose

DARKEST_INK_QUANTILE = 0.002
THRESHOLD_FACTOR = 0.55

# What a camera stores so that a viewer shows the page upright under each EXIF orientation.
STORED_TRANSPOSES = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_90,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_270,
}


def encode_image(image: Image.Image, image_format: str, **options) -> bytes:
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def encode_with_orientation(
    image: Image.Image, image_format: str, orientation: int, **options
) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encode_image(
        image.transpose(STORED_TRANSPOSES[orientation]), image_format, exif=exif, **options
    )


def encode_high_bit_depth(image: Image.Image, white_level: int) -> Image.Image:
    return Image.fromarray(np.rint(np.asarray(image) / 255 * white_level).astype(np.uint16))


def encode_transparent(image: Image.Image, ink_colour: str) -> Image.Image:
    strokes = Image.new("RGB", image.size, ink_colour)
    strokes.putalpha(ImageOps.invert(image))
    return strokes


def convert_to_one_bit(image: Image.Image) -> Image.Image:
    """Binarize about halfway between the background level and the darkest ink."""
    pixels = np.asarray(image)
    return Image.fromarray(
        pixels > (np.median(pixels) + np.quantile(pixels, DARKEST_INK_QUANTILE)) * THRESHOLD_FACTOR
    )


def make_blank_image(image: Image.Image) -> Image.Image:
    return Image.new(image.mode, image.size, "white")


def resample_to_fax(image: Image.Image) -> Image.Image:
    return image.resize((image.width, round(image.height * 98 / 204)), Image.Resampling.BOX)


def encode_heic(image: Image.Image, **options) -> bytes:
    import pillow_heif

    file = io.BytesIO()
    settings = {"quality": 70, "enc_params": {"preset": "ultrafast"}}
    pillow_heif.from_pillow(image.convert("RGB")).save(file, **settings, **options)
    return file.getvalue()


SAME_PIXELS: dict[str, Encoder] = {
    "PNG, RGB": lambda page: encode_image(page.convert("RGB"), "PNG"),
    "PNG, palette": lambda page: encode_image(page.convert("P"), "PNG"),
    "PNG, 16-bit grey": lambda page: encode_image(encode_high_bit_depth(page, 65535), "PNG"),
    "PNG, ink on a transparent ground": lambda page: encode_image(
        encode_transparent(page, "black"), "PNG"
    ),
    "PNG, EXIF rotation": lambda page: encode_with_orientation(page, "PNG", 8),
    "PNG, tagged 1 dpi": lambda page: encode_image(page, "PNG", dpi=(1, 1)),
    "PNG, tagged 72 × 9600 dpi": lambda page: encode_image(page, "PNG", dpi=(72, 9600)),
    "BMP": lambda page: encode_image(page, "BMP"),
    "WebP, lossless": lambda page: encode_image(page, "WEBP", lossless=True, method=0),
    "JPEG 2000": lambda page: encode_image(page, "JPEG2000"),
    "JPEG 2000, codestream": lambda page: encode_image(page, "JPEG2000", no_jp2=True),
    "TIFF, LZW": lambda page: encode_image(page, "TIFF", compression="tiff_lzw"),
    "TIFF, 12 bits in 16": lambda page: encode_image(encode_high_bit_depth(page, 4095), "TIFF"),
    "TIFF, CMYK": lambda page: encode_image(page.convert("CMYK"), "TIFF"),
    "TIFF, rotation tag": lambda page: encode_with_orientation(page, "TIFF", 6),
    "PDF, lossless scan": lambda page: build_pdf([PdfPage(page)]),
    "PDF, 72-dpi page size": lambda page: build_pdf([PdfPage(page, dpi=(72, 72))]),
    "PDF, scan inside a form": lambda page: build_pdf([PdfPage(page, (217, 217), in_form=True)]),
    "PDF, rotated": lambda page: build_pdf(
        [PdfPage(page.transpose(Transpose.ROTATE_90), rotate=90)]
    ),
}
LOSSLESS: dict[str, Encoder] = SAME_PIXELS | {
    "PNG, light on dark": lambda page: encode_image(ImageOps.invert(page), "PNG"),
    "PNG, white ink on a transparent ground": lambda page: encode_image(
        encode_transparent(page, "white"), "PNG"
    ),
    "TIFF, among blank pages": lambda page: encode_image(
        make_blank_image(page), "TIFF", save_all=True, append_images=[page, make_blank_image(page)]
    ),
    "PDF, among blank pages": lambda page: build_pdf(
        map(PdfPage, [make_blank_image(page), page, make_blank_image(page)])
    ),
    "PDF, with a margin": lambda page: build_pdf([PdfPage(page, margin_pt=28.35)]),
}
NEARLY_THE_SAME_PIXELS: dict[str, Encoder] = {
    "JPEG": lambda page: encode_image(page, "JPEG", quality=75),
    "JPEG, progressive with EXIF rotation": lambda page: encode_with_orientation(
        page, "JPEG", 6, progressive=True
    ),
    "JPEG, CMYK": lambda page: encode_image(page.convert("CMYK"), "JPEG", quality=85),
    "WebP, lossy": lambda page: encode_image(page, "WEBP", quality=75, method=0),
    "HEIC": encode_heic,
    "AVIF": lambda page: encode_image(page, "AVIF", speed=10, max_threads=1),
    "PDF, JPEG scan": lambda page: build_pdf([PdfPage(page, jpeg=True)]),
}
LOSSY: dict[str, Encoder] = NEARLY_THE_SAME_PIXELS | {
    "TIFF, 1-bit": lambda page: encode_image(
        convert_to_one_bit(page), "TIFF", compression="group4"
    ),
    "TIFF, inverted 1-bit": lambda page: encode_image(
        ImageOps.invert(convert_to_one_bit(page)), "TIFF", compression="group4"
    ),
    "TIFF, 204 × 98 dpi fax": lambda page: encode_image(
        convert_to_one_bit(resample_to_fax(page)), "TIFF", compression="group3", dpi=(204, 98)
    ),
    "PDF, 204 × 98 dpi": lambda page: build_pdf([PdfPage(resample_to_fax(page), dpi=(204, 98))]),
}
