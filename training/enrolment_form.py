"""Make the printable form of the manual: `python -m training.enrolment_form`."""

from pathlib import Path

import pikepdf

from training.alignment.texts import TEXTS

FORM_PATH = Path(__file__).parents[1] / "docs" / "enrolment-form.pdf"
PAGE_PT = (595, 792)
"""The width of A4 and the height of US Letter, so that it prints unscaled on both."""
BOXES_PT = [(45, top, 550, top + 175) for top in (160, 360, 560)]
"""Left, top, right and bottom, from the top left."""
_LINES = (
    (16, 60, "Handwriting sample"),
    (10, 90, "Write this sentence once in each box, in your usual hand, and clear of the edges:"),
    (11, 116, TEXTS["PHR"]),
    (10, 142, "Put your name and the date on the back of the sheet."),
)
"""Font size, baseline and text."""


def write_form(path: Path) -> None:
    height = PAGE_PT[1]
    operators = [
        f"BT /F1 {size} Tf {BOXES_PT[0][0]} {height - baseline} Td ({text}) Tj ET"
        for size, baseline, text in _LINES
    ]
    operators += [
        f"0.6 G 0.5 w {left} {height - bottom} {right - left} {bottom - top} re S"
        for left, top, right, bottom in BOXES_PT
    ]
    name = pikepdf.Name
    font = pikepdf.Dictionary(Type=name.Font, Subtype=name.Type1, BaseFont=name.Helvetica)
    with pikepdf.new() as pdf:
        page = pdf.add_blank_page(page_size=PAGE_PT)
        page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F1=font))
        page.Contents = pdf.make_stream("\n".join(operators).encode())
        pdf.save(path, deterministic_id=True)


if __name__ == "__main__":
    write_form(FORM_PATH)
