"""What detectors return, turned into tables. None of their libraries is imported."""
