"""Experiments: cross-validation, comparison, scaling and tuning."""
