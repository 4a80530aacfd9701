"""The characters that the two Chinese pages of a `cerug` writer can share.

`chinese2.txt` has a model-labelled transcription of each writer's free text. Private persons'
names are replaced by □, and the page of writer 059, which identifies its writer, is left out.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from samehand.segmentation.text import is_character
from samehand.segmentation.words import segment_words
from training.alignment.texts import TEXTS
from training.alignment.words import AlignedWord, list_words
from training.free_text.documents import SPLITS, load_documents

FIXED_DOCUMENT, FREE_DOCUMENT = "chinese1", "chinese2"
SHARED_CHARACTERS = frozenset(filter(is_character, TEXTS[FIXED_DOCUMENT]))


@cache
def _read_transcriptions() -> dict[str, str]:
    lines = Path(__file__).with_name("chinese2.txt").read_text("utf-8").splitlines()
    return dict(line.split(" ", 1) for line in lines)


def get_transcription(writer: str, document: str) -> str | None:
    """None unless `document` is a Chinese page, and both of the writer's are transcribed."""
    if (free_text := _read_transcriptions().get(writer)) is None:
        return None
    return {FIXED_DOCUMENT: TEXTS[FIXED_DOCUMENT], FREE_DOCUMENT: free_text}.get(document)


def align_chinese_pages() -> Iterator[AlignedWord]:
    """The aligned `SHARED_CHARACTERS` of the train and calibration writers."""
    for split in SPLITS:
        for document in load_documents("cerug", split):
            if text := get_transcription(document.writer.removeprefix("cerug/"), document.name):
                page = document.ink
                words = list_words(document, page, segment_words(page, text))
                yield from (word for word in words if word.unit in SHARED_CHARACTERS)
