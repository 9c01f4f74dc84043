import pytest

from dtbench.grow import grower, searcher
from dtbench.search import refine, store


@pytest.fixture
def force(monkeypatch):
    """Make small tables take the paths meant for large ones."""

    def use(search):
        monkeypatch.setattr(store, "_ROWS_WORTH_CODING", 10**9 if search == "lists" else 0)
        monkeypatch.setattr(
            grower, "SMALL_NODE_PER_SUM", {"lists": 10**6, "tables": 10**6, "bounds": 0}.get(search, 10)
        )
        monkeypatch.setattr(grower, "TINY_NODE_PER_VALUE", 2 if search == "tasks" else 0)
        monkeypatch.setattr(refine, "_FIRST_ROOM", 8)
        if search == "tasks":
            monkeypatch.setattr(grower, "BATCH_CELLS", 500)
            monkeypatch.setattr(grower, "_MANY_VALUES", 0)
            for module in (grower, searcher):
                monkeypatch.setattr(module, "CELLS_WORTH_A_TASK", 1)

    return use
