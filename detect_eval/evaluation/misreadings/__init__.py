"""The trial of other readings of the input."""
