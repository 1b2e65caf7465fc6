"""Recognises, reads and writes files of labels and predictions."""
