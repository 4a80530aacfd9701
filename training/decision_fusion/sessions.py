"""Cases of whole `csafe` documents, whose questioned writing is from another day than the known."""

import zlib
from collections.abc import Sequence

import numpy as np

from samehand.features.vectors import Features, LabelledFeatures
from samehand.methods.decision_fusion.word_spaces import is_poolable
from samehand.methods.protocol import Method
from samehand.methods.units.draws import Draw
from training.alignment.words import AlignedWord

_SESSION_PREFIX_LENGTH = len("s01")
_PAGE_WORD_DIVISOR = 3


def is_sampled_word(unit: str) -> bool:
    """Whether a word of the pages is in the third that the pooled statistics are made from."""
    return is_poolable(unit) and zlib.crc32(unit.lower().encode()) % _PAGE_WORD_DIVISOR == 0


def extract_word_features(words: Sequence[AlignedWord], method: Method) -> LabelledFeatures:
    return LabelledFeatures(
        Features.concatenate([method.extract_features([word.ink]) for word in words]),
        np.array([word.writer for word in words]),
        np.array([word.document for word in words]),
        np.zeros(len(words), bool),
    )


def get_session(document: str) -> str:
    return document[:_SESSION_PREFIX_LENGTH]


def draw_across_sessions(
    labelled: LabelledFeatures, references: int, rng: np.random.Generator
) -> Draw:
    """For each writer, one random session is questioned, and `references` other documents known."""
    questioned, known = [], []
    for writer in np.unique(labelled.writers):
        rows = np.flatnonzero(labelled.writers == writer)
        documents = labelled.documents[rows]
        names = rng.permutation(np.unique(documents)).tolist()
        held_out = [name for name in names if get_session(name) == get_session(names[0])]
        others = [name for name in names if name not in held_out]
        questioned += [rows[documents == name] for name in held_out]
        if len(others) >= references:
            known.append(rows[np.isin(documents, others[:references])])
    return Draw(
        tuple(np.unique(labelled.features.units).tolist()),
        [labelled.features.take(rows) for rows in questioned],
        [labelled.features.take(rows) for rows in known],
        questioned,
        known,
        labelled.writers[[rows[0] for rows in questioned]],
        labelled.writers[[rows[0] for rows in known]],
    )
