import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simlab.scenario import units

PARSERS = [
    units.count,
    units.probability,
    units.money,
    units.duration,
    units.factor,
    units.monthly_volume,
]


@pytest.mark.parametrize(
    ("parse", "typed", "value"),
    [
        (units.count, "1e6", 1e6),
        (units.count, "400k", 400_000),
        (units.count, "1.5M", 1_500_000),
        (units.count, "400,000", 400_000),
        (units.count, "400_000", 400_000),
        (units.count, "010", 10),
        (units.probability, "5%", 0.05),
        (units.probability, "7,5 %", 0.075),
        (units.probability, ".5", 0.5),
        (units.probability, "0,125", 0.125),
        (units.money, "$0.40", 0.4),
        (units.money, "$1,200.50", 1200.5),
        (units.money, "3 USD", 3),
        (units.duration, "250ms", 0.25),
        (units.duration, "15 Min", 900),
        (units.duration, "1h 30m", 5400),
        (units.duration, "1e3", 1000),
        (units.duration, 60, 60),
        (units.factor, "1.3x", 1.3),
        (units.number, "\u22121,5", -1.5),
        (units.monthly_volume, "12k per year", 1000),
    ],
)
def test_what_people_type(parse, typed, value):
    assert parse(typed) == value


@pytest.mark.parametrize(
    ("parse", "typed", "message"),
    [
        (units.probability, 80, "did you mean `80%`"),
        (units.probability, "120%", "between 0 and 100%"),
        (units.probability, math.nan, "expected a probability"),
        (units.probability, True, "expected a probability"),
        (units.count, "2.000", "ambiguous"),
        (units.count, "1e999", "too large"),
        (units.money, "€3", "US dollars"),
        (units.duration, "1:30", "expected a duration"),
        (units.duration, "-5s", "negative"),
        (units.duration, "5 parsecs", "expected a duration"),
        (units.duration, "1m30", "expected a duration"),
    ],
)
def test_what_is_refused(parse, typed, message):
    with pytest.raises(ValueError, match=message):
        parse(typed)


@given(
    st.sampled_from(PARSERS), st.text("0123456789.,_ -+eEkmsh%$x/nafi", max_size=12) | st.floats()
)
def test_a_parser_gives_a_usable_number_or_a_value_error(parse, typed):
    with contextlib.suppress(ValueError):
        assert 0 <= parse(typed) < math.inf
