"""One file a layout, with a line in ``registry.READERS``; and the parts that the larger ones are split into."""
