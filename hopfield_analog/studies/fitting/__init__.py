"""The parts of `identify` and `predict`. docs/identification.md describes the method."""
