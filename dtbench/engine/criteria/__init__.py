"""What a split is worth. Each criterion is one file, and base.py says what it must and may define."""
