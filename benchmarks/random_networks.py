"""Seeded random specs across the whole range that the engines promise to cover."""

import numpy as np

SHAPES = ["tanh", "arctan", "saturating", "logistic"]


def random_spec(seed: int, sizes: tuple[int, ...] = (1, 2, 3, 5, 8, 16, 32, 64)) -> dict:
    """Time constants 1 ns to 1 s, 1 Ω to 1 GΩ, gains 0.5 to 1,000, every shape and both topologies."""
    random = np.random.default_rng(seed)
    size = int(random.choice(sizes))
    tau, ohms = 10 ** random.uniform(-9, 0), 10 ** random.uniform(0, 9)
    weights = random.normal(size=(size, size)) / np.sqrt(size)
    if random.random() < 0.5:
        weights = (weights + weights.T) / np.sqrt(2)
    resistance = ohms * random.uniform(0.5, 2, size)
    amplifier = {"shape": SHAPES[seed % 4], "gain": 0.5 * 2000 ** random.random()}
    if random.random() < 0.3:
        amplifier["range"] = [random.uniform(-5, 0), random.uniform(0.5, 5)]
    return {
        "network": {
            "type": "circuit",
            "C": tau / ohms * random.uniform(0.5, 2, size),
            "R": resistance,
            "T": weights / ohms,
            "I": random.normal(size=size) * 0.2 / ohms,
        },
        "amplifier": amplifier,
        "initial": {"voltages": random.uniform(-0.5, 0.5, size)},
        "simulation": {"stop": 10 * tau},
        "hardware": {"topology": ["passive", "integrator"][seed // 4 % 2]},
    }
