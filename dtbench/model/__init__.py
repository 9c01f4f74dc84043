"""Fitted models: the flat tree, rule sets, and prediction."""
