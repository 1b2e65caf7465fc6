"""From one form of a shape to another: rings, masks and Shapely's geometries."""
