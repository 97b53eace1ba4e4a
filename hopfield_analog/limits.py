"""The sizes past which input is refused at once. docs/spec.md lists them for users."""

NEURONS = 1_000_000
DENSE_NEURONS = 20_000
POINTS = 10_000_000
TRACE_VALUES = 200_000_000  # points x neurons
CORNERS = 1_000_000  # of the input waves in one run; a sine counts one per cycle
SYNAPSES = 5_000_000  # in a circuit that is built part by part
SPEC_BYTES = 64 * 2**20
SPEC_VALUES = 5_000_000  # with every alias expanded
SPEC_DEPTH = 20
DATA_BYTES = 4 * 2**30
MAGNITUDE = 1e30  # of any value; its inverse is the smallest that counts as positive
