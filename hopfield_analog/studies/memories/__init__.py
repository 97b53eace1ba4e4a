"""What the studies of a memory share, and the result of `capacity`."""
