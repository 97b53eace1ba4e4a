"""Every random draw follows from the spec's seed."""

import zlib

import numpy as np


def random_stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """A generator of its own for each purpose (and chip, run...), so one draw never shifts another."""
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *numbers))
    )
