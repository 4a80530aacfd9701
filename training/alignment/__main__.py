"""Make `bundled/letters.onnx`: `python -m training.alignment`, in about 4 core-minutes.

A network trained on fonts alone aligns the train writers' pages, and then learns from their words.
"""

import numpy as np
import torch

from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.segmentation.letters import (
    ALPHABET,
    NETWORK_FILE,
    build_letter_lattice,
    encode_letters,
)
from samehand.segmentation.lines import segment_lines
from samehand.segmentation.strips import render_strips
from samehand.segmentation.text import tokenize_text
from training.alignment.labels import Word, label_words
from training.alignment.network import LetterNetwork, export_network, fit_network
from training.alignment.synthetic import generate_font_pages
from training.alignment.texts import TEXTS
from training.free_text.documents import Document, load_documents

FONT_PAGE_COUNT, FONT_STEPS = 500, 500
LABELLED_PAGE_COUNT, REAL_STEPS = 166, 450
LINES_PER_STEP = 12
REAL_LINES_PER_FONT_LINE = 3


def _label_document(document: Document, model: LetterNetwork) -> list[Word]:
    @torch.no_grad()
    def compute_logits(image: np.ndarray) -> np.ndarray:
        return model(torch.from_numpy(image)[None, None])[0].numpy()

    ink, tokens = document.ink, tokenize_text(TEXTS[document.text])
    lines = segment_lines(ink)
    strips = render_strips(ink, lines)
    return label_words(build_letter_lattice(lines, strips, tokens, compute_logits), strips, tokens)


def main() -> None:
    torch.manual_seed(0)
    model = LetterNetwork(len(ALPHABET) + 1)
    fonts = [
        [(image, encode_letters(word)) for image, word in page]
        for page in generate_font_pages(FONT_PAGE_COUNT)
    ]
    fit_network(model, [fonts], FONT_STEPS, LINES_PER_STEP)
    # The sentence comes first: it gives the most writers for the least alignment.
    documents = sorted(load_documents("csafe", "train"), key=lambda each: each.text != "PHR")
    pages = [_label_document(each, model) for each in documents[::4][:LABELLED_PAGE_COUNT]]
    fit_network(model, [fonts, *[pages] * REAL_LINES_PER_FONT_LINE], REAL_STEPS, LINES_PER_STEP)
    export_network(model, BUNDLED_DIRECTORY / NETWORK_FILE)


if __name__ == "__main__":
    main()
