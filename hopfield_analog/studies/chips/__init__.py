"""The parts of `yield`."""
