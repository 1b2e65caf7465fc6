"""What lies behind ``Evaluator``: images that come one at a time."""
