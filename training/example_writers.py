"""Generate the synthetic writers of the web app's examples: `python -m training.example_writers`.

Each writer mixes the two alphabets of `training.example`, with their own proportions.
"""

import numpy as np
from PIL import PngImagePlugin

from training.example import EXAMPLE_DIRECTORY, WriterStyle, generate_synthetic_page
from training.example_letters import CURSIVE_LETTERS, MANUSCRIPT_LETTERS

WRITERS_DIRECTORY = EXAMPLE_DIRECTORY.with_name("example_writers")
NAMES = ("Ada", "Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jun")
PAGE_COUNTS = {"Ada": 3, "Ben": 3}
"""The others have two. A third page stands in another student's script."""
TEXTS = (
    "The river rises in the hills and runs down to the sea through three old market towns. "
    "We measured the depth at every bridge and found that it grows after each stream enters, "
    "but the speed of the water hardly changes along the way.",
    "Plants make their food from light, water and air. The green leaf holds the cells that do "
    "the work, and the roots bring up what they need from the soil. When we kept one plant in "
    "the dark for a week, it grew pale and thin.",
    "The new railway brought cheap coal and fresh milk to the city, and took the workers out "
    "to the coast on their holidays. Towns that lay far from the line lost their trade, and "
    "many of the young people moved away for good.",
)


def build_style(index: int) -> WriterStyle:
    rng = np.random.default_rng([7, index])
    cursive_fraction = (1.0, 0.0, 0.5, 0.2, 0.8)[index % 5]
    letters = dict(CURSIVE_LETTERS)
    letters |= {
        letter: strokes
        for letter, strokes in MANUSCRIPT_LETTERS.items()
        if rng.random() >= cursive_fraction
    }
    return WriterStyle(
        letters,
        seed=10 + index,
        size_px=rng.uniform(21, 26),
        slant=(0.45, -0.25, 0.05, 0.6, -0.35, -0.1, 0.3, -0.4, 0.0, 0.7)[index],
        width=(1.25, 0.95, 1.5, 0.8, 0.9, 0.75, 1.4, 1.3, 0.7, 1.5)[index],
        letter_gap=rng.uniform(0.12, 0.3),
        word_gap=rng.uniform(1.2, 1.7),
        line_pitch=rng.uniform(4, 4.8),
        joining=0.2 + 0.7 * cursive_fraction,
        pen_px=rng.uniform(2.8, 3.5),
    )


def main() -> None:
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Description", "Synthetic pen strokes, not anybody's handwriting")
    for index, name in enumerate(NAMES):
        (WRITERS_DIRECTORY / name).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(TEXTS[: PAGE_COUNTS.get(name, 2)], 1):
            page = generate_synthetic_page(text, build_style(index), 10 * index + number)
            page.save(WRITERS_DIRECTORY / name / f"{number}.png", optimize=True, pnginfo=metadata)


if __name__ == "__main__":
    main()
