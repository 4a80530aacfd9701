import numpy as np
import pytest
from scipy.stats import binomtest

from samehand.calibration.error_counts import Condition, build_strata, select_stratum
from samehand.metrics.trials import ScoredTrials

BOUNDS = (-2.0, 3.0)


def make_trials(writer_count=200, repeat_count=1):
    """Each writer against themself and against the next five, with short and long samples."""
    rng = np.random.default_rng(0)
    known, offset = np.divmod(np.arange(6 * writer_count), 6)
    same = offset == 0
    scores = rng.normal(np.where(same, 2, -2), 2)
    columns = (scores, np.zeros((len(same), 0)), same, (known + offset) % writer_count, known)
    trials = ScoredTrials(*columns, np.arange(len(same)), np.where(known % 2, 20.0, 400.0))
    return ScoredTrials.concatenate([trials] * repeat_count)


def stratify(trials, conditions=None):
    return build_strata(trials, np.ones(len(trials)), BOUNDS, conditions or {}, 0)


@pytest.mark.parametrize("log10_lr", [-2.0, -0.57, -0.001, 0.0, 0.29, 1.15, 3.0])
def test_counts_and_limits_match_direct_count_and_scipy(log10_lr):
    trials = make_trials()
    sign, threshold = (1, log10_lr) if log10_lr >= 0 else (-1, round(-log10_lr, 2))
    exceeds = sign * trials.scores >= threshold
    exceedances = stratify(trials)[0].count_exceedances(log10_lr)
    for members, exceedance in zip((trials.same, ~trials.same), exceedances, strict=True):
        count, total = int((exceeds & members).sum()), int(members.sum())
        limit = binomtest(count, total, alternative="less").proportion_ci().high
        writer_count = len(set(trials.known_writers[exceeds & members]))
        assert exceedance == (count, total, writer_count, pytest.approx(limit))


def test_repeated_trials_of_one_document_pair_count_once():
    once, thrice = (stratify(make_trials(repeat_count=count))[0] for count in (1, 3))
    assert once.count_exceedances(1.0) == thrice.count_exceedances(1.0)


def test_more_documents_of_same_writers_do_not_lower_limit():
    trials = make_trials(repeat_count=3)
    trials.origins[:] = np.arange(len(trials))
    once, thrice = (stratify(each)[0].count_exceedances(1.0)[1] for each in (make_trials(), trials))
    assert (thrice.exceeding_count, thrice.upper_limit) == (
        3 * once.exceeding_count,
        pytest.approx(once.upper_limit),
    )


def test_select_stratum_matches_script_then_amount():
    trials = make_trials()
    latin, greek = Condition("Latin", "different"), Condition("Greek", "simulated")
    strata = stratify(
        trials, {latin: trials.known_writers < 160, greek: trials.known_writers >= 160}
    )
    selected = [
        select_stratum(strata, *case)
        for case in (("Latin", 5), ("Latin", 300), ("Latin", 900), ("Greek", 30), ("Thai", 30))
    ]
    assert [(each.condition, each.letter_range) for each in selected] == [
        (latin, (20, 20)),
        (latin, (20, 20)),
        (latin, (400, 400)),
        (greek, (20, 400)),
        (Condition(), (20, 400)),
    ]
