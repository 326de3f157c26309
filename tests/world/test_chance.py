import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simlab.world import chance

COUNT = 20_000


def stream(draw, key=7, purpose=chance.FIRST_TOKEN):
    return np.array([draw(key, purpose, counter) for counter in range(COUNT)])


def test_uniforms_match_numpys():
    theirs = np.random.default_rng(1).random(COUNT)
    assert stats.ks_2samp(stream(chance.uniform), theirs).pvalue > 0.001


def test_normals_match_numpys():
    theirs = np.random.default_rng(1).standard_normal(COUNT)
    assert stats.ks_2samp(stream(chance.normal), theirs).pvalue > 0.001


@given(st.floats(1e-16, 1 - 1e-15))
def test_the_normal_quantile_matches_scipys(share):
    assert chance.normal_quantile(share) == pytest.approx(stats.norm.ppf(share), rel=1e-8, abs=1e-8)


def test_neighbouring_counters_purposes_and_keys_are_independent():
    base = stream(chance.uniform)
    others = [np.roll(base, 1), stream(chance.uniform, key=8), stream(chance.uniform, purpose=13)]
    for other in others:
        cells, *_ = np.histogram2d(base, other, bins=10)
        assert stats.chi2_contingency(cells).pvalue > 0.001


@given(st.integers(0, 2**63 - 1), st.integers(0, 63), st.integers(0, 2**56 - 1))
def test_either_build_gives_the_bits_of_exact_arithmetic(key, purpose, counter):
    bits = (key + (counter * 64 + purpose + 1) * 0x4F1BBCDCBFA53E0B) % 2**63
    bits = (bits ^ bits >> 30) * 0x3F58476D1CE4E5B9 % 2**63
    bits = (bits ^ bits >> 27) * 0x14D049BB133111EB % 2**63
    assert chance.derive(key, purpose, counter) == bits ^ bits >> 31
