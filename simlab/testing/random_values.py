"""Hypothesis strategies for settings, as they are written in a scenario."""

from typing import Any

from hypothesis import strategies as st

from simlab.scenario.document import Data

Values = st.SearchStrategy[Any]


def amounts(high: int, low: int = 0) -> Values:
    values = st.integers(low, high)
    return st.one_of(
        values,
        st.fixed_dictionaries({"median": values, "sigma": st.sampled_from([0.3, 1.0])}),
        st.fixed_dictionaries({"samples": st.lists(values, min_size=1, max_size=3)}),
    )


def shares(high: int = 100) -> Values:
    return st.integers(0, high).map("{}%".format)


def among(*values: Any) -> Values:
    return st.sampled_from(values)


def some(required: Data, **optional: Values) -> st.SearchStrategy[Data]:
    return st.fixed_dictionaries(required, optional=optional)
