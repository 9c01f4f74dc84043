"""Against a stand-in for openml.org on this machine."""

import gzip
import hashlib
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from dtbench import InputError, Notice, load
from dtbench.data.read import openml

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")

HEADER = "@relation r\n@attribute size {small,'big, very',mid}\n@attribute x real\n@attribute grade {yes,no}\n@data\n"
DENSE = HEADER + "mid,1.5,no\n'big, very',?,yes\nsmall,0,?\n"
SPARSE = HEADER + "{0 mid,1 1.5,2 no}\n{0 'big, very',1 ?}\n{2 ?}\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        self.send_response(412 if page is None else 200)
        self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress((page or "").encode()))

    def log_message(self, *_):
        pass


class StandIn(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}

    def publish(self, text, roles=("", "", "is_target"), **changes):
        """Offer an ARFF file as set 7, named loans."""
        flags = ("is_target", "is_ignore", "is_row_identifier")
        features = [
            {"index": str(index)} | {flag: str(flag == role).lower() for flag in flags}
            for index, role in enumerate(roles)
        ]
        description = {"name": "loans", "status": "active", "url": f"{self.address}/data/loans.arff"}
        description["md5_checksum"] = hashlib.md5(text.encode()).hexdigest()
        answers = {
            "7": {"data_set_description": description | changes},
            "features/7": {"data_features": {"feature": features}},
            "list/data_name/loans/limit/2/status/active/": {"data": {"dataset": [{"did": 7}, {"did": 9}]}},
        }
        self.pages = {f"/api/v1/json/data/{query}": json.dumps(answer) for query, answer in answers.items()}
        self.pages["/data/loans.arff"] = text


@pytest.fixture
def server(monkeypatch, tmp_path):
    with StandIn() as stand_in:
        monkeypatch.setattr(openml, "API", f"{stand_in.address}/api/v1/json")
        monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "kept"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=stand_in.serve_forever, args=[0.01], daemon=True).start()
        yield stand_in
        stand_in.shutdown()


@pytest.mark.parametrize("text", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_a_set_is_read_as_its_arff_file(server, saved, text):
    server.publish(text)
    X, y = load("openml:7")
    from_file = load(saved(text, "loans.arff"))
    assert_frame_equal(X, from_file[0])
    assert_series_equal(y, from_file[1])
    assert (X["size"].tolist(), y.tolist()) == (["mid", "big, very"], ["no", "yes"])
    assert list(X["size"].cat.categories) == ["small", "big, very", "mid"]


@pytest.mark.parametrize("role", ["is_target", "is_ignore", "is_row_identifier"])
def test_columns_have_the_roles_that_openml_gives_them(server, role):
    server.publish(DENSE, ("is_target", "", role))
    X, y = load("openml:7")
    assert (list(X), y.name) == (["x"], "size")
    assert load("openml:7", target="grade")[1].tolist() == ["no", "yes"]


def test_a_name_gives_the_oldest_version(server):
    server.publish(DENSE, ("", "", ""))
    with pytest.warns(Notice, match="the oldest, openml:7"):
        assert load("openml:Loans")[1].name == "grade"


def test_a_copy_is_kept_and_a_damaged_one_replaced(server, tmp_path):
    server.publish(DENSE)
    X = load("openml:7")[0]
    (tmp_path / "kept/openml/openml.org/data/loans.arff.gz").write_bytes(gzip.compress(DENSE[:-12].encode()))
    assert_frame_equal(load("openml:7")[0], X)
    server.pages.clear()
    assert_frame_equal(load("openml:7")[0], X)


@pytest.mark.parametrize(
    ("key", "changes", "cause"),
    [
        ("8", {}, "no such data set"),
        ("no such name", {}, "no such data set"),
        ("7", {"md5_checksum": "0"}, "checksum"),
        ("7", {"url": "loans.arff"}, "not the address"),
    ],
)
def test_a_failure_is_one_line(server, key, changes, cause):
    server.publish(DENSE, **changes)
    with pytest.raises(InputError, match=f"^openml:{key}: .*{cause}.*$"):
        load(f"openml:{key}")
