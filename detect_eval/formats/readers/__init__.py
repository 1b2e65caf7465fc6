"""One file a layout. Each has what ``registry.Reader`` describes, and a line in ``registry.READERS``."""
