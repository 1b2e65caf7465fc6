"""A classifier's inputs: its labels, its columns of scores, and the examples that they make."""
