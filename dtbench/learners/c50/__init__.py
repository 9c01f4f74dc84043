"""C5.0. Start at estimator.py; trees.py makes one tree, and the other modules are its steps and its wrappers.

Its local pruning is shared with C4.5, in prune/raising.py. What it learns is applied in model/, like every learner's:
rule sets in ruleset.py, soft thresholds in routing.py and the votes of boosting in model.py.
"""
