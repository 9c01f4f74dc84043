"""A fitted model as text, pictures, SQL and a file."""
