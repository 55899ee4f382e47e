import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows_app.core.queues.quantities import format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("text", "thousandths"),
    [
        ("2", 2000),
        (0.1, 100),
        (".5", 500),
        ("1500m", 1500),
        ("1u", 1),
        ("1e3", 10**6),
        ("1E", 10**21),
        ("1.5Gi", 1536 * 2**20 * 1000),
        ("9007199254740993", 9007199254740993000),
    ],
)
def test_quantities_are_exact(text, thousandths):
    assert parse_quantity(text) == thousandths


@pytest.mark.parametrize("text", ["", "-1", "1K", "1GB", "1 Gi", "1e999", "nan", "1/2", None, True])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_quantity(text)


@given(st.sampled_from(["cpu", "memory"]), st.integers(0, 10**6), st.sampled_from([1, 1000, 10**9, 1024000]))
def test_what_is_shown_reads_back_the_same(resource, count, unit):
    assert parse_quantity(format_quantity(resource, count * unit)) == count * unit
