"""The equation and its results: maths only."""
