"""The parts of the cross-check: reading recordings, testing them locally, and naming the wrong part."""
