"""Pointer Networks over point sets: convex hulls, Delaunay triangulations and tours."""

FEWEST_POINTS = 3
