"""Integrity checks of a PDF's image streams. PDFium draws a damaged one in part, with no error."""

import io
import re
import struct
import zlib

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import simplejpeg
from PIL import Image

from samehand.io.limits import check_image_size

CHUNK_BYTES = 2**14
"""Of Flate input, which expands at most 1,032 times."""
COMPONENT_COUNTS = {"/DeviceRGB": 3, "/CalRGB": 3, "/Lab": 3, "/DeviceCMYK": 4}
JPEG_END = b"\xff\xd9"
JPEG_CORRUPTION = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.I)
JPEG_UNUSED_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0xd([0-9])")
MAX_JPEG_PADDING_BYTES = 16
MAX_JPEG_HEADER_BYTES = 2**16
INFLATE_MARGIN_BYTES = 2**20
"""Inflation stops this far past twice the expected size."""
MIN_PNG_PREDICTOR = 10
CCITT_END = "000000000001" * 2
JBIG2_REGION_TYPES = {6, 7, 22, 23, 38, 39, 42, 43}


def validate_image_stream(image: pikepdf.Object, name: str) -> None:
    """Raise an exception unless the data of `image` yields all its `/Width` × `/Height` pixels."""
    width, height = int(image.Width), int(image.Height)
    check_image_size(width, height, name)
    if min(width, height) < 1:
        raise ValueError(f"the image is {width} × {height} pixels")
    filters, parameters = _get_list(image, "/Filter"), _get_list(image, "/DecodeParms")
    last_parameters = parameters[-1] if filters and len(parameters) == len(filters) else None
    data = image.read_raw_bytes()
    if len(filters) > 1:
        data = _decode_filters(data, filters[:-1], parameters[: len(filters) - 1])
    match str(filters[-1]) if filters else "":
        case "/DCTDecode" | "/DCT":
            _validate_jpeg(data, width, height, name)
        case "/JPXDecode":
            _decode_with_pillow(data, "JPEG2000", name)
        case "/CCITTFaxDecode" | "/CCF":
            _validate_ccitt(data, last_parameters or pikepdf.Dictionary(), width, height)
        case "/JBIG2Decode":
            _validate_jbig2(data)
        case codec:
            row_bytes = -(-width * _get_bits_per_pixel(image) // 8)
            if codec in ("/FlateDecode", "/Fl"):
                # A PNG predictor adds one byte to each row.
                predictor = int(last_parameters.get("/Predictor", 1) if last_parameters else 1)
                row_bytes += predictor >= MIN_PNG_PREDICTOR
                byte_count = _count_inflated_bytes(
                    data, limit=2 * row_bytes * height + INFLATE_MARGIN_BYTES
                )
            else:
                byte_count = len(image.read_bytes(pikepdf.StreamDecodeLevel.specialized))
            if byte_count < row_bytes * height:
                raise ValueError(f"the image has {byte_count} of {row_bytes * height} bytes")


def _get_list(image: pikepdf.Object, key: str) -> list[pikepdf.Object]:
    value = image.get(key)
    if value is None:
        return []
    return list(value) if isinstance(value, pikepdf.Array) else [value]


def _decode_filters(
    data: bytes, filters: list[pikepdf.Object], parameters: list[pikepdf.Object]
) -> bytes:
    with pikepdf.new() as document:
        stream = document.make_stream(data, Filter=filters, DecodeParms=parameters)
        return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)


def _get_bits_per_pixel(image: pikepdf.Object) -> int:
    if image.get("/ImageMask"):
        return 1
    colour_space = _get_list(image, "/ColorSpace")
    family = str(colour_space[0]) if colour_space else ""
    component_count = (
        int(colour_space[1].N) if family == "/ICCBased" else COMPONENT_COUNTS.get(family, 1)
    )
    return component_count * int(image.get("/BitsPerComponent", 1))


def _count_inflated_bytes(data: bytes, limit: int) -> int:
    """Inflate in constant memory, up to `limit` bytes. zlib verifies the checksum."""
    inflater, byte_count = zlib.decompressobj(), 0
    for start in range(0, len(data), CHUNK_BYTES):
        byte_count += len(inflater.decompress(data[start : start + CHUNK_BYTES]))
        if inflater.eof or byte_count > limit:
            break
    return byte_count


def _decode_with_pillow(data: bytes, image_format: str, name: str) -> None:
    with Image.open(io.BytesIO(data), formats=[image_format]) as image:
        check_image_size(*image.size, name)
        image.draft(None, (1, 1))
        image.load()


def _validate_jpeg(data: bytes, width: int, height: int, name: str) -> None:
    """libjpeg reports corrupt entropy-coded data only as warnings, which Pillow discards."""
    # PDFium skips leading bytes, and needs no end marker.
    data = data[data.index(b"\xff\xd8") :] + JPEG_END
    # Sheet-fed scanners write the frame header before they know the height.
    unknown_height = rb"(?<=\xff[\xc0-\xc2]\x00.\x08)(\0\0|\xff[\xdd-\xff])(?=%b)"
    pattern = unknown_height % re.escape(struct.pack(">H", width))
    if match := re.search(pattern, data[:MAX_JPEG_HEADER_BYTES], re.DOTALL):
        data = data[: match.start()] + struct.pack(">H", height) + data[match.end() :]
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as header:
        check_image_size(*header.size, name)
        colour_space = "CMYK" if header.mode == "CMYK" else "GRAY"
    try:
        simplejpeg.decode_jpeg(data, colour_space, min_height=1, min_width=1, strict=True)
    except ValueError as error:
        if JPEG_CORRUPTION.search(str(error)) or _has_undecoded_data(data, str(error)):
            raise
        _decode_with_pillow(data, "JPEG", name)


def _has_undecoded_data(data: bytes, message: str) -> bool:
    """Whether the decoder lost synchronization and ended early, as opposed to skipping padding."""
    match = JPEG_UNUSED_BYTES.search(message)
    if not match or int(match[1]) <= MAX_JPEG_PADDING_BYTES:
        return False
    end = data.rfind(JPEG_END, 0, -len(JPEG_END))
    return match[2] != "9" or len(set(data[end - int(match[1]) : end])) > 2


def _validate_ccitt(data: bytes, parameters: pikepdf.Object, width: int, height: int) -> None:
    is_group4 = int(parameters.get("/K", 0)) < 0
    codes = data.rstrip(b"\0\r\n")
    # Group 4 has no fill bits, and none of its codes contains a run of 32 zeros.
    if not codes or (is_group4 and bytes(4) in codes):
        raise ValueError("the CCITT data is zeroed")
    if is_group4 and CCITT_END in f"{int.from_bytes(codes[-5:]):040b}":
        return
    # The end code is optional. Data is complete if appended bytes do not change the pixels.
    suffixes = (b"", bytes(range(255, 0, -1)) * 4)
    plain, padded = (_decode_ccitt(data + suffix, parameters, width, height) for suffix in suffixes)
    if not np.array_equal(plain, padded):
        raise ValueError("the CCITT data ends before the last row")


def _decode_ccitt(data: bytes, parameters: pikepdf.Object, width: int, height: int) -> np.ndarray:
    """The caller holds the PDFium lock."""
    file = io.BytesIO()
    with pikepdf.new() as document:
        image = document.make_stream(
            data,
            Subtype=pikepdf.Name.Image,
            Width=width,
            Height=height,
            ImageMask=True,
            Filter=pikepdf.Name.CCITTFaxDecode,
            DecodeParms=pikepdf.Object.parse(parameters.unparse(resolved=True)),
        )
        page = document.add_blank_page()
        page.obj.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=image))
        page.obj.Contents = document.make_stream(b"/Scan Do")
        document.save(file)
    with pdfium.PdfDocument(file) as rendered:
        return np.array(next(rendered[0].get_objects()).get_bitmap().to_numpy())


def _validate_jbig2(data: bytes) -> None:
    """Check that each segment is complete and that one is an image region (ITU-T T.88, 7.2)."""
    offset, has_region = 0, False
    while len(data) - offset > 2:  # An end-of-line may follow the last segment.
        number, flags, reference_byte = struct.unpack_from(">IBB", data, offset)
        reference_count, offset = reference_byte >> 5, offset + 6
        if reference_count == 7:
            reference_count = struct.unpack_from(">I", data, offset - 1)[0] & (2**29 - 1)
            offset += 3 + (reference_count + 8) // 8
        offset += reference_count * (1 if number <= 256 else 2 if number <= 65536 else 4)
        offset += 4 if flags & 0x40 else 1
        (length,) = struct.unpack_from(">I", data, offset)
        has_region |= flags & 0x3F in JBIG2_REGION_TYPES
        if length == 2**32 - 1:  # Unknown length: the segment runs to its own end marker.
            break
        offset += 4 + length
        if offset > len(data):
            raise ValueError("a JBIG2 segment is truncated")
    if not has_region:
        raise ValueError("the JBIG2 data has no image region")
