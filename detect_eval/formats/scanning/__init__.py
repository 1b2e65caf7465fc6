"""Large JSON files, read by threads straight from their bytes into columns.

Whatever is unusual or wrong raises ``Unscannable``. The plain reader then starts afresh, and words any error.
"""
