"""The `hardware:` section."""

from typing import Annotated, Literal

from hopfield_analog.files.fields import Number
from hopfield_analog.files.section import Section

Topology = Literal["passive", "integrator"]


class HardwareSection(Section):
    topology: Topology | None = None
    resistance: Annotated[float | None, Number("Ω", "positive")] = None

    @property
    def is_ideal(self) -> bool:
        """Whether the circuit as built obeys the Network's own equation."""
        return True

    @property
    def has_real_opamps(self) -> bool:
        return False
