"""C4.5: the estimator, and its choice by gain ratio. Its pruning is in dtbench/prune, which C5.0 shares."""
