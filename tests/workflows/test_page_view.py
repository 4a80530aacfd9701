from dataclasses import replace

import numpy as np

from samehand.io.pages import read_pages
from samehand.io.source import Source
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.visualization.page_overlay import LEGEND
from samehand.visualization.page_view import OTHER_WRITER_LEGEND_ENTRY, render_page_view


def test_render_page_view_colours_unused_ink_as_other_writer():
    source = Source(BUNDLED_DIRECTORY / "example" / "questioned.png")
    page, ink = next(read_pages(source)), next(read_page_inks(source))
    upper_half = ink.mask & (np.arange(len(ink.mask))[:, None] < len(ink.mask) // 2)

    def find_rows_with_colour(colour, used_ink):
        view = render_page_view(source, page, METHOD, 2000, used_ink)
        image = view.image
        return np.nonzero((image == colour).all(axis=2))[0] / len(image)

    assert len(find_rows_with_colour(OTHER_WRITER_LEGEND_ENTRY[1], ink)) == 0
    assert find_rows_with_colour(LEGEND[0][1], replace(ink, mask=upper_half)).max() < 0.6
    assert (
        find_rows_with_colour(OTHER_WRITER_LEGEND_ENTRY[1], replace(ink, mask=upper_half)).mean()
        > 0.6
    )
