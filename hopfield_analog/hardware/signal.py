"""A converter's input. Its equation has it in the bias; its circuit needs a source and resistors for it."""

from dataclasses import dataclass, replace

import numpy as np

from hopfield_analog.designs.base import Design, Stage
from hopfield_analog.model.inputs import Input, PiecewiseLinear
from hopfield_analog.model.network import Network


@dataclass(frozen=True, eq=False)
class Setting(PiecewiseLinear):
    """A steady wave. The circuit is scaled for `full_scale`, so its parts are the same at every setting."""

    full_scale: float

    @classmethod
    def at(cls, value: float, full_scale: float) -> "Setting":
        return cls(np.zeros(1), np.array([value]), full_scale)

    @property
    def peak(self) -> float:
        return max(self.full_scale, super().peak)


def with_signal_source(design: Design, network: Network) -> Network:
    """The same equation, with the design's own input, if it has one, as its last input."""
    from hopfield_analog.designs.adc import AdcDesign

    if not isinstance(design, AdcDesign):
        return network
    stage = Stage(network.amplifier.shape, network.amplifier.low, network.amplifier.high)
    at_zero, at_one = (design.model_copy(update={"input": x}).network(stage).bias for x in (0.0, 1.0))
    source = Input(at_one - at_zero, Setting.at(design.input, 2.0**design.bits), "to convert")
    return replace(network, bias=at_zero, inputs=(*network.inputs, source))


def setting_of(inputs: tuple[Input, ...]) -> Setting | None:
    return inputs[-1].wave if inputs and isinstance(inputs[-1].wave, Setting) else None
