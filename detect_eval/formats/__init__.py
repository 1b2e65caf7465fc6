"""One file a format. Each has what ``registry.Format`` asks for, and a line in ``registry.FORMATS``."""
