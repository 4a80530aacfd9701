"""Small PDFs written byte by byte, so that tests and benchmarks control what is in them."""

import io
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

STROKE_TEMPLATE = "0.1 0.1 0.4 RG 1 J 1 j {width:.3f} w {path} S"


@dataclass(frozen=True)
class PdfPage:
    """A page with a scan, stylus strokes in an annotation, or both.

    Attributes:
        strokes: each (points, 2), in the scan's pixels.
        margin_pt: the margin around the scan.
        in_form: whether the scan is wrapped in a form XObject, as PDF editors leave it.
    """

    image: Image.Image
    dpi: tuple[float, float] = (300, 300)
    rotate: int = 0
    jpeg: bool = False
    margin_pt: float = 0
    in_form: bool = False
    strokes: Sequence[np.ndarray] = ()
    pen_px: float = 3
    has_scan: bool = True


def build_pdf(pages: Iterable[PdfPage], *, encrypted: bool = False) -> bytes:
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b""]

    def add_object(entries: str, stream: bytes | None = None) -> str:
        if stream is None:
            objects.append(f"<<{entries}>>".encode())
        else:
            head = f"<<{entries}/Length {len(stream)}>>stream\n".encode()
            objects.append(head + stream + b"\nendstream")
        return f"{len(objects)} 0 R"

    kids = []
    for page in pages:
        width, height = np.divide(page.image.size, page.dpi) * 72
        margin = page.margin_pt
        box = f"[0 0 {width + 2 * margin:.3f} {height + 2 * margin:.3f}]"
        entries = f"/Type/Page/Parent 2 0 R/MediaBox{box}/Rotate {page.rotate}"
        if page.has_scan:
            scan = add_object(*_encode_scan(page))
            content = f"{width:.3f} 0 0 {height:.3f} {margin} {margin} cm/Scan Do"
            if page.in_form:
                form = f"/Subtype/Form/BBox{box}/Resources<</XObject<</Scan {scan}>>>>"
                scan = add_object(form, f"0.5 0 0 0.5 0 0 cm {content}".encode())
                content = "2 0 0 2 0 0 cm/Scan Do"
            contents = add_object("", content.encode())
            entries += f"/Resources<</XObject<</Scan {scan}>>>>/Contents {contents}"
        if len(page.strokes):
            appearance = add_object(
                f"/Subtype/Form/BBox{box}", _draw_strokes(page, height).encode()
            )
            entries += (
                f"/Annots[{add_object(f'/Type/Annot/Subtype/Ink/Rect{box}/AP<</N {appearance}>>')}]"
            )
        kids.append(add_object(entries))
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>".encode()
    encryption = (
        add_object(f"/Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>")
        if encrypted
        else ""
    )
    return _serialize_objects(objects, f"/Encrypt {encryption}/ID[<01><01>]" if encrypted else "")


def _encode_scan(page: PdfPage) -> tuple[str, bytes]:
    image, file = page.image, io.BytesIO()
    if page.jpeg:
        image.save(file, "JPEG", quality=90)
    return (
        f"/Subtype/Image/Width {image.width}/Height {image.height}"
        f"/ColorSpace/Device{'RGB' if image.mode == 'RGB' else 'Gray'}"
        f"/BitsPerComponent {1 if image.mode == '1' else 8}"
        f"/Filter/{'DCT' if page.jpeg else 'Flate'}Decode",
        file.getvalue() or zlib.compress(image.tobytes(), 1),
    )


def _draw_strokes(page: PdfPage, height_pt: float) -> str:
    paths = []
    for stroke in page.strokes:
        points = (stroke + 0.5) / page.dpi * (72, -72) + (0, height_pt) + page.margin_pt
        paths += [f"{x:.2f} {y:.2f} {'l' if n else 'm'}" for n, (x, y) in enumerate(points)]
    return STROKE_TEMPLATE.format(width=page.pen_px * 72 / page.dpi[0], path=" ".join(paths))


def _serialize_objects(objects: list[bytes], trailer: str) -> bytes:
    file = io.BytesIO()
    file.write(b"%PDF-1.4\n")
    xref = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        xref += f"{file.tell():010} 00000 n \n"
        file.write(b"%d 0 obj\n%s\nendobj\n" % (number, body))
    xref += f"trailer<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{file.tell()}\n"
    file.write(f"{xref}%%EOF\n".encode())
    return file.getvalue()
