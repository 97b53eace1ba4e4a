"""What the ODE engine integrates. A Network is the simplest system; real op-amps add states."""

from typing import Any, Protocol

from hopfield_analog.model.arrays import Array
from hopfield_analog.model.network import Network


class System(Protocol):
    """S states, of which N node voltages and N outputs can be observed."""

    @property
    def network(self) -> Network:
        """The equation that gives the inputs' corners, the energy and the read-out."""

    @property
    def fastest_rate(self) -> float:
        """A bound on the Jacobian's eigenvalues, in 1/s."""

    @property
    def is_smooth(self) -> bool:
        """Whether the Jacobian never jumps, as it does where an amplifier clips."""

    def initial_state(self, start: Array) -> Array:
        """(S,) from node voltages (N,)."""

    def state_scale(self, start: Array, stop: float) -> Array:
        """(S,) the smallest size at which each state still matters; sets absolute tolerances."""

    def derivative(self, time: float, state: Array) -> Array: ...

    def jacobian(self, time: float, state: Array) -> Array:
        """The exact (S, S) Jacobian of `derivative`."""

    def newton_matrix(self, time: float, state: Array) -> Any:
        """The Jacobian for an implicit solver on a large system: dense or sparse.

        It may leave out coupling that is too large to factorise. That costs steps, never accuracy.
        """

    def observe(self, times: Array, states: Array) -> tuple[Array, Array]:
        """Node voltages and outputs, each (P, N), from states (P, S)."""
