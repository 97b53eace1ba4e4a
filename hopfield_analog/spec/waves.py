"""The `inputs:` section."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator, ValidationInfo

from hopfield_analog import limits
from hopfield_analog.errors import InputError, KeyedError, under
from hopfield_analog.files.arrays import read_array, to_array
from hopfield_analog.files.fields import Context, FileName, Number, Values, sized
from hopfield_analog.files.section import Section, type_of
from hopfield_analog.files.tables import read_table
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.inputs import Input, PiecewiseLinear, Sine, Wave, pulse_train

_RISE_PER_WIDTH = 1e-3
# Closer corners than this share of the run cannot be told apart by ngspice's clock.
_FINEST_CORNER = 1e-11


def _check_corners(key: str, count: float) -> None:
    if count > limits.CORNERS:
        problem = f"{count:.3g} corners or cycles in the run is past the limit of {limits.CORNERS:,}"
        raise KeyedError(key, f"{problem}; shorten the run")


class SineSection(Section):
    type: Literal["sine"]
    amplitude: Annotated[float, Number()] = 1.0
    frequency: Annotated[float, Number("Hz", "positive")]
    phase: Annotated[float, Number("°")] = 0.0

    def wave(self, key: str, stop: float) -> Wave:
        _check_corners(f"{key}.frequency", self.frequency * stop)
        return Sine(self.amplitude, self.frequency, self.phase)


class PulseSection(Section):
    type: Literal["pulse"]
    low: Annotated[float, Number()] = 0.0
    high: Annotated[float, Number()] = 1.0
    start: Annotated[float, Number("s", "non-negative")] = 0.0
    width: Annotated[float, Number("s", "positive")]
    rise: Annotated[float | None, Number("s", "positive")] = None
    period: Annotated[float | None, Number("s", "positive")] = None

    def wave(self, key: str, stop: float) -> Wave:
        gap = math.inf if self.period is None else self.period - self.width
        rise = self.rise or _RISE_PER_WIDTH * min(self.width, gap, stop)
        if gap <= 0 or gap < 2 * rise * (1 - 1e-9):
            raise KeyedError(f"{key}.period", "the pulses overlap; make it at least width + 2 rise")
        if rise < _FINEST_CORNER * stop:
            raise KeyedError(
                f"{key}.rise", f"the edge is too short; give at least {_FINEST_CORNER * stop:g} s"
            )
        starts = np.array([self.start])
        if self.period is not None:
            count = max(stop - self.start, 0.0) / self.period + 1
            _check_corners(f"{key}.period", 4 * count)
            starts = self.start + self.period * np.arange(int(count))
        return pulse_train(self.low, self.high, starts, self.width, rise)


class SamplesSection(Section):
    type: Literal["samples"]
    times: Annotated[Array | None, Values("s")] = None
    values: Annotated[Array | None, Values()] = None
    file: Annotated[Any, FileName()] = None
    column: str | None = None

    def wave(self, key: str, stop: float) -> Wave:
        if self.file is None and self.times is not None and self.values is not None:
            key, times, values = f"{key}.times", np.atleast_1d(self.times), np.atleast_1d(self.values)
        elif self.file is not None and self.times is None and self.values is None:
            key = f"{key}.file"
            with under(key):
                times, values = self._read()
        else:
            raise KeyedError(key, "give times and values, or a file with those two columns")
        if len(times) != len(values):
            raise KeyedError(key, f"{len(times)} times for {len(values)} values; give one for each")
        _check_corners(key, len(times))
        for index in np.flatnonzero(np.diff(times) < _FINEST_CORNER * stop)[:1]:
            problem = f"sample {index + 2} is not later than the one before it"
            raise KeyedError(key, f"{problem}; sort the times, and give a step a short rise")
        return PiecewiseLinear(times, values)

    def _read(self) -> tuple[Array, Array]:
        if self.file.suffix.lower() == ".npy":
            array = np.atleast_2d(to_array(read_array(self.file)))
            if array.shape[1] != 2:
                raise InputError(f"{self.file}: give two columns, time and value")
            return array[:, 0], array[:, 1]
        table = read_table(self.file)
        columns, names = table.data_columns(), [name.casefold() for name in table.names]
        time = next((i for i, name in enumerate(names) if name.startswith("time")), columns[0])
        others = [i for i in columns if i != time]
        if self.column is None and len(others) != 1 and "value" not in names:
            raise InputError(f"{self.file}: give two columns, time and value, or name the values' `column`")
        value = others[0] if self.column is None and len(others) == 1 else table.find(self.column or "value")
        return table.column(time, "s"), table.column(value)


WaveSection = SineSection | PulseSection | SamplesSection
_WAVES: dict[str, type[WaveSection]] = {"sine": SineSection, "pulse": PulseSection, "samples": SamplesSection}


def _read_wave(given: Any, info: ValidationInfo) -> WaveSection:
    return _WAVES[type_of(given, list(_WAVES))].model_validate(given, context=info.context)


class _Currents(Values):
    """Values in the unit of the design's bias."""

    def read(self, value: Any, context: Context) -> Any:
        return Values(context.current_unit).read(value, context)


class InputSection(Section):
    name: str = ""
    into: Annotated[Array, _Currents()]
    wave: Annotated[WaveSection, PlainValidator(_read_wave, json_schema_input_type=WaveSection)]

    def input(self, key: str, size: int, stop: float) -> Input:
        return Input(sized(f"{key}.into", self.into, size), self.wave.wave(f"{key}.wave", stop), self.name)
