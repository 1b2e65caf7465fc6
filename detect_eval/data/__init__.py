"""The table of columns, and the plan that pairs two tables."""
