import numpy as np
import pytest

from samehand.calibration.search_verdict import compute_search_penalty, compute_search_verdict


def compute_verdict(max_log10_lr, page_count, unbounded=None):
    """The other pages are at the lower bound, and a fifth of them too similar to be led."""
    ratios = np.array([max_log10_lr, -3.0, -3.0])
    weights = np.array([1, 0.8 * (page_count - 1), 0.2 * (page_count - 1)])
    return compute_search_verdict(ratios, np.array([unbounded or max_log10_lr, -5, 0]), weights)


def test_search_lr_decreases_with_page_count():
    assert compute_verdict(3, 10) == (pytest.approx(2, abs=1e-3), "candidate")
    assert compute_verdict(3, 1000) == (pytest.approx(0, abs=1e-3), "undecided")
    assert compute_verdict(3, 10**6) == (pytest.approx(np.log10(0.002), abs=1e-3), "undecided")
    assert (compute_search_penalty(1), compute_search_penalty(10**6)) == (0, -6)


def test_verdict_is_probably_none_only_without_leads():
    assert compute_verdict(0.5, 1000)[1] == "probably none"
    assert compute_verdict(2, 1000)[1] == "undecided"


def test_capped_lr_prevents_probably_none_verdict():
    assert compute_verdict(0.5, 1000, unbounded=8)[1] == "undecided"


def search_nontargets(level, best):
    """1,000 non-targets around `level`, and one page at `best`, bounded at 3."""
    unbounded = np.append(np.random.default_rng(0).normal(level, 0.6, 1000), best)
    return compute_search_verdict(unbounded.clip(-2, 3), unbounded, np.ones(1001))[1]


def test_page_that_leads_large_collection_is_candidate():
    assert search_nontargets(-2, 2.5) == "candidate"
    assert search_nontargets(-2, 1.2) == "undecided"


def test_same_page_among_similar_writers_is_no_candidate():
    assert search_nontargets(-0.5, 2.5) == "undecided"


def test_lead_without_support_is_no_candidate():
    assert search_nontargets(-6, 0.2) == "probably none"
