import numpy as np
import pytest
from PIL import Image

import samehand
from benchmarks.splices import join_images
from samehand.population.archive import BUNDLED_DIRECTORY


def read_example(name):
    return np.asarray(Image.open(BUNDLED_DIRECTORY / "example" / f"{name}.png").convert("L"))


def test_long_shared_question_in_another_hand_is_excluded():
    answers = [read_example(name) for name in ("known-1", "known-2")]
    first, second = (join_images([read_example("other"), answer], 0) for answer in answers)
    result = samehand.verify(first, [second])
    assert result.score == pytest.approx(samehand.verify(answers[0], answers[1:]).score, rel=0.1)
    assert [warning.code for warning in result.warnings].count("case.shared_passage") == 2

    # The third page does not share the question, so the worksheets stay refused against it.
    rows = list(samehand.compare([first, second, read_example("questioned")]))
    assert rows[0].score == result.score
    assert [row.reason.code for row in rows[1:]] == ["sample.multi_writer_page"] * 2
