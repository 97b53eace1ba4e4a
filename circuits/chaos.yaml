# Three neurons that never settle and never repeat, with weights attributed to Yang and Yuan.
# `analyze --exponents` finds about +100, 0 and -530 per second: nearby runs part e-fold every 10 ms.
# The two engines part in the same way, so the run is short enough for `compare` to hold them together.
# For the whole attractor: analyze --portrait portrait.png --set simulation.stop=300ms
name: Three-neuron chaos
network:
  type: weights            # tau dn/dt = -n + W tanh(n)
  tau: 1ms
  W: [[ 3.8, -1.9,  0.7],
      [ 2.5,  0.06, 1],
      [-6.6,  1.3,  0.07]]
initial: {voltages: [0.1, 0.1, 0.1]}
simulation: {stop: 30ms, points: 1001}
hardware: {topology: integrator}
