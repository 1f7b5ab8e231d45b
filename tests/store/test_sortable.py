from hypothesis import example, given, settings
from hypothesis import strategies as st

from tenon_model import numbers
from tenon_store.sortable import number_of, text_of

NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False) | st.floats(-20, 20)


@settings(max_examples=300)
@given(st.lists(NUMBERS))
@example([0, -0.0, 1, 1.0, 1.2, 1.25, 10, 100, -1, -1.2, -1.25, -1.209, -10, 5e-324, -5e-324, 1e308, -1e308])
@example([10**16 - 1, 1e16, 10**16 + 1, 2**63 - 1, 2.0**63, -(2**63), -(2.0**63), 1e19, 1.5e19])
def test_numbers_as_text_sort_as_numbers_have_one_form_and_read_back_exactly(given):
    ordered = sorted({numbers.nearest(numbers.decimal_of(number)) for number in given})
    assert list(map(repr, map(number_of, sorted(set(map(text_of, given)))))) == list(map(repr, ordered))
