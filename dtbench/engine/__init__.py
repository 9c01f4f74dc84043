"""Grows trees from recipes. Read recipe.py for what a learner declares, plan.py for which search a node gets, and
driver.py for how a plan is run."""
