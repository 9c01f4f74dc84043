"""SLIQ and SPRINT: the estimators, and SLIQ's search through a class list."""
