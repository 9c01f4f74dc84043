"""For learners that see only categories: numeric columns are cut into intervals first."""
