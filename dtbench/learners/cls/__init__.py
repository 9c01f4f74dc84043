"""CLS: the estimator, the costs that a split saves, and the choice by lookahead."""
