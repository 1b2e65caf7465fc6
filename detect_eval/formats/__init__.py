"""One file a format. Each has ``recognise(source)`` and ``read(source)``, and a line in ``registry.FORMATS``."""
