"""A model as one SELECT, which gives every row the answer that `predict` gives it."""
