"""Render the README's image: two printed pages of the report on the synthetic example.

python -m training.readme_picture
"""

import shutil
from contextlib import chdir
from pathlib import Path

import pypdfium2
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

import samehand
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.report.case import render_case_report
from samehand.report.details import CaseDetails

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "report.png"
DETAILS = CaseDetails("Synthetic example: no person wrote these pages")
HEADINGS = ("Finding", "The most and least alike pieces")
GAP_PX = 24
RENDER_SCALE = 1.6


def render_pdf(html: str) -> pypdfium2.PdfDocument:
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_content(html)
        return pypdfium2.PdfDocument(tab.pdf(prefer_css_page_size=True))


def main() -> None:
    with chdir(BUNDLED_DIRECTORY / "example"):
        case = samehand.examine("questioned.png", known=["known-1.png", "known-2.png"])
        pages = list(render_pdf(render_case_report(case, DETAILS)))
    selected_pages = [
        next(page for page in pages if heading in page.get_textpage().get_text_bounded())
        for heading in HEADINGS
    ]
    page_images = [
        ImageOps.expand(page.render(RENDER_SCALE).to_pil(), 1, "#c3c9d1") for page in selected_pages
    ]
    width, height = (side + GAP_PX for side in page_images[0].size)
    image = Image.new("RGB", (len(page_images) * width + GAP_PX, height + GAP_PX), "#e9ecf0")
    for index, page_image in enumerate(page_images):
        image.paste(page_image, (GAP_PX + index * width, GAP_PX))
    image.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        OUTPUT_PATH, optimize=True
    )


if __name__ == "__main__":
    main()
