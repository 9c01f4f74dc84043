import pytest

from tests.fuzz.parsers import check


@pytest.mark.parametrize("first", range(0, 200, 25))
def test_an_input_is_read_rightly_or_refused(first):
    for seed in range(first, first + 25):
        try:
            check(seed)
        except Exception as error:
            error.add_note(f"tests.fuzz.parsers.check({seed}) repeats this")
            raise
