"""C5.0. Start at estimator.py; trees.py makes one tree, and the other modules are its steps and its wrappers."""
