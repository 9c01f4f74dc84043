"""The files that the reference programs were given. These tests exist only where DTBENCH_TRUTH names their folder."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dtbench.data.load import load_dataset
from tests import truth


@pytest.mark.parametrize("name", truth.BUNDLED)
def test_a_bundled_set_equals_the_reference_copy(name):
    X, y = truth.dataset(name)
    expected_X, expected_y = truth.dataset_in_folder(name)
    pd.testing.assert_frame_equal(X, expected_X, check_exact=True)
    assert_array_equal(y, expected_y)


@pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")
@pytest.mark.parametrize("name", truth.IN_FOLDER)
def test_a_reference_file_needs_no_options(name):
    about = truth.IN_FOLDER[name]
    dataset = load_dataset(truth.FOLDER / "datasets" / about["file"])
    expected = truth.dataset_in_folder(name)[0]
    assert (dataset.task, list(dataset.X)) == (about["task"], list(expected))
    assert_array_equal(dataset.X.isna(), expected.isna())
    assert_array_equal(dataset.X[about["numeric"]], expected[about["numeric"]])
