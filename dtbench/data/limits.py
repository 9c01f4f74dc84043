"""The largest inputs that dtbench takes. Past them the input is almost always a mistake."""

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 100_000
MAX_CLASSES = 2_000
MAX_CATEGORIES = 100_000
MAX_TARGET = 1e100  # squared errors must stay finite
MAX_EMPTY_LEAVES = 20_000_000  # that a tree stores, at about 100 bytes each
# A tree has fewer inner nodes than rows, unless rows are shared out and each weighs as much as many.
MAX_NODES_SEARCHED_PER_ROW = 10
MAX_SPARE_NODES_SEARCHED = 200_000
