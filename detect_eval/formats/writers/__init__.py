"""One file a format. Each has ``HOLDS`` and ``write``, and its name in ``registry.WRITERS``."""
