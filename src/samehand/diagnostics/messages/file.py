"""Messages about input files, directories, images and PDFs."""

from samehand.diagnostics.messages import Message

_CHECK_PATH = "check the path"
_CROP = "crop it, or scan at 300 to 600 dpi"
_EXPORT = "copy or export it again"

MESSAGES = {
    "not_found": Message("{name} does not exist:", _CHECK_PATH),
    "unreadable": Message(
        "{name} cannot be read ({os_error}):", "check the path and its permissions"
    ),
    "invalid_name": Message("{name!r} is not a possible file name:", _CHECK_PATH),
    "not_regular": Message("{name} is not an ordinary file:", "save the scan as a file first"),
    "empty": Message("{name} is empty (0 bytes):", "copy or scan it again"),
    "empty_directory": Message("the folder {name} holds no images or PDFs:", _CHECK_PATH),
    "unsupported_format": Message(
        "{name} is not a PNG, JPEG, JPEG 2000, TIFF, WebP, BMP, HEIC, AVIF or PDF file:",
        "save it as one of those",
    ),
    "too_large": Message("{name} is past the limit of {max_gib} GiB:", "split it"),
    "too_many_pages": Message("{name} has more than the limit of {max_pages:,} pages:", "split it"),
    "too_many_pixels": Message(
        "{name} is past the limit of {max_megapixels} million pixels a page:", _CROP
    ),
    "image_too_large": Message(
        "{name} is {width_px:,} × {height_px:,} pixels, past the limit of {max_megapixels} "
        "million pixels and {max_side_px:,} a side:",
        _CROP,
    ),
    "out_of_memory": Message("{name} does not fit in memory:", "scan at 300 to 600 dpi"),
    "damaged": Message(
        "{name} is truncated or damaged:", "copy it again, or save it again as PNG or PDF"
    ),
    "invalid_array": Message(
        "{name} is an array of {dtype} with shape {shape}:",
        "give numbers shaped (height, width) or (height, width, 3)",
    ),
    "stretched": Message(
        "The file states unequal resolutions, so it was stretched {factor:.3g} times."
    ),
    "unsupported_tiff": Message(
        "{name} has an unsupported TIFF pixel format (BitsPerSample {bits_per_sample}, "
        "PhotometricInterpretation {photometric}, Compression {compression}):",
        "save it as PNG, or as an 8-bit grey or RGB TIFF",
    ),
    "pdf_encrypted": Message(
        "{name} is password-protected:", "open it and save a copy without the password"
    ),
    "pdf_unreadable": Message("{name} is a damaged PDF, or has no pages:", _EXPORT),
    "pdf_damaged": Message("{name} is a damaged PDF:", _EXPORT),
    "pdf_truncated": Message("{name} is a truncated PDF:", "copy or download it again"),
    "pdf_damaged_content": Message(
        "{name} holds a damaged image or drawing:", "copy or export the PDF again"
    ),
    "pdf_empty_image": Message("{name} holds a damaged image:", _EXPORT),
    "pdf_invalid_page_size": Message("{name} has no size:", "export it again"),
    "pdf_page_too_long": Message(
        "{name} is {length_m:.1f} m long, past the limit for drawing it at 150 dpi:",
        "export it as separate pages",
    ),
    # The `name` of one page of a TIFF or PDF. It is nested in other messages, so has no full stop.
    "page_name": Message("page {page_number} of {name}"),
}
