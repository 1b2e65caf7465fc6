"""Reads rows of cells from UTF-8 text, in which a newline ends the last line and ``PADDING`` more bytes follow."""
