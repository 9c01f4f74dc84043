import json

import pandas as pd
import pytest

from dtbench import CARTClassifier, InputError, load_model
from dtbench.data.load import read_for
from dtbench.data.spelling import Reading
from dtbench.model.export.modelfile import checksum
from tests.fuzz.parsers import check


@pytest.mark.parametrize("first", range(0, 200, 25))
def test_an_input_is_read_rightly_or_refused(first):
    for seed in range(first, first + 25):
        try:
            check(seed)
        except Exception as error:
            error.add_note(f"tests.fuzz.parsers.check({seed}) repeats this")
            raise


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"estimator": {"class": "CARTClassifier", "parameters": {"n_jobs": "two"}}}, "n_jobs"),
        ({"reading": Reading(missing=("\udc80",)).as_json()}, "not valid Unicode"),
    ],
)
def test_a_model_that_could_not_predict_is_refused(tmp_path, change, cause):
    path = tmp_path / "model.json"
    CARTClassifier().fit([[0], [1]], ["a", "b"]).save(path)
    document = json.loads(path.read_bytes()) | change
    path.write_text(json.dumps(document | {"checksum": checksum(document)}))
    with pytest.raises(InputError, match=cause):
        load_model(path)


def test_a_model_with_a_lone_surrogate_in_a_level_reads_a_file(tmp_path):
    model = CARTClassifier().fit(pd.DataFrame({"x": ["\udc80", "p"]}, dtype=object), ["a", "b"])
    (tmp_path / "new.csv").write_text("x,z\np,1\n")
    assert model.predict(read_for(tmp_path / "new.csv", model.model_.schema)).tolist() == ["b"]
