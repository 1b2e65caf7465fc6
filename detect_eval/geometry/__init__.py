"""Which IoU serves which pair of shapes."""
