"""How well two shapes fit, one file a measure."""
