import numpy as np
import pytest
from scipy.optimize import linprog

from samehand.errors import UsageError
from samehand.scoring.neyman_pearson import compute_operating_curve

# Two independent words, each right nine times in ten.
TARGET = np.array([0.01, 0.09, 0.09, 0.81])
NONTARGET = TARGET[::-1]
CURVE = compute_operating_curve(TARGET / NONTARGET, TARGET, NONTARGET)


def test_operating_curve_merges_equal_ratios():
    assert CURVE.thresholds == pytest.approx([81, 1, 1 / 81])
    assert CURVE.false_accepts == pytest.approx([0.01, 0.19, 1])
    assert CURVE.detections == pytest.approx([0.81, 0.99, 1])


def test_rule_matches_equation_4():
    rule = CURVE.compute_rule(0.055)
    assert (rule.threshold, rule.constant) == pytest.approx((1, 0.25))
    assert rule.acceptance == pytest.approx([0, 0.25, 0.25, 1])
    assert CURVE.compute_detection(0.055) == pytest.approx(0.855)
    assert CURVE.compute_detection(0.055, ties=False) == pytest.approx(0.81)
    assert CURVE.compute_false_accept(0.9) == pytest.approx(0.1)


def test_rule_below_first_point_accepts_only_ties():
    assert CURVE.compute_rule(0.001).acceptance == pytest.approx([0, 0, 0, 0.1])
    assert CURVE.compute_detection(0.001, ties=False) == 0


def test_rule_at_rate_one_accepts_all_patterns():
    assert CURVE.compute_rule(1).acceptance.tolist() == [1, 1, 1, 1]
    assert CURVE.compute_detection(1, ties=False) == 1


@pytest.mark.parametrize("rate", [0.003, 0.05, 0.4])
def test_rule_matches_linear_program_optimum(rate):
    target, nontarget = np.random.default_rng(1).dirichlet(np.ones(32), 2)
    acceptance = (
        compute_operating_curve(target / nontarget, target, nontarget).compute_rule(rate).acceptance
    )
    optimum = linprog(-target, [nontarget], [rate], bounds=(0, 1))
    assert acceptance @ nontarget == pytest.approx(rate)
    assert acceptance @ target == pytest.approx(-optimum.fun)


@pytest.mark.parametrize("rate", [0, -0.1, 5, float("nan")])
def test_rule_rejects_rate_out_of_range(rate):
    with pytest.raises(UsageError) as caught:
        CURVE.compute_rule(rate)
    assert caught.value.code == "rate.out_of_inclusive_range"
