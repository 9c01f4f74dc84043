import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from dtbench.data.schema import Column
from dtbench.model.export.dot import to_dot
from dtbench.model.export.svg import to_svg
from dtbench.model.tree import STAY
from tests.export.random_models import KINDS, chain, random_model, stump

NAMES = ["R&D<5", 'a"b', "年龄", "l'eau", "&amp; \\N \\", "<script>alert(1)</script>", "]]>"]


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def render(dot):
    if not shutil.which("dot"):
        pytest.skip("Graphviz's dot is not on PATH")
    return subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True).stdout


@pytest.fixture(params=["svg", "dot"])
def draw(request):
    return to_svg if request.param == "svg" else lambda *arguments, **limits: render(to_dot(*arguments, **limits))


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(draw, name):
    model = replace(stump(Column(name), 2e-5), classes=np.array(["line\nbreak\0", f"{name}!"], object))
    assert {name, "<= 2e-05", "> 2e-05", "line\\nbreak\\x00", f"{name}!", "20 rows, 100%"} <= set(texts(draw(model)))


@pytest.mark.parametrize("kind", KINDS)
def test_every_leaf_or_rule_is_drawn(draw, kind):
    model = random_model(kind, 1)
    shown = texts(draw(model))
    n_boxes = sum(text.startswith("support") if "rules" in kind else " row" in text for text in shown)
    assert n_boxes == (model.n_leaves if "rules" in kind else sum(tree.n_nodes for tree in model.members))


def test_limits_say_what_they_hide(draw):
    assert "98 rows, 50%, 98 leaves below" in texts(draw(chain(100, STAY), max_leaves=4))
    assert "99 rows, 50%, 99 leaves below" in texts(draw(chain(100, STAY), max_depth=2))
    assert "... and 2 more" in texts(draw(random_model("boosted", 1), max_leaves=8))


def test_bars_show_class_proportions():
    svg = ElementTree.fromstring(to_svg(stump(Column("x"), 1.0, [[30, 10], [30, 0], [0, 10]])))
    _, first, second = (float(bar.get("width")) for bar in svg.find("{*}g").iterfind("{*}rect"))
    assert first / second == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("export", [to_svg, to_dot])
def test_length_is_linear_in_depth(export):
    assert len(export(chain(2400, STAY))) < 11 * len(export(chain(240, STAY)))


def test_no_text_overlaps_or_leaves_the_picture_in_a_browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    models = [random_model(kind, 1) for kind in ("divided", "regression", "boosted", "rules")]
    models.append(stump(Column("WWW 很长的中文列名" * 9), 1.0))
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for model in models:
            page.set_content(to_svg(model))
            measure = (
                "all => all.map(each => each.getBoundingClientRect()).map(r => [r.left, r.top, r.right, r.bottom])"
            )
            frame, *boxes = page.eval_on_selector_all("svg, text", measure)
            assert all(box[2] <= frame[2] and box[3] <= frame[3] for box in boxes)
            for a, b in combinations(boxes, 2):  # a line's box includes some leading
                assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1]) + 3
