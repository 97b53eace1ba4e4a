# The two-neuron example of Hagan, Demuth and Beale, Neural Network Design.
# Each neuron excites the other, so they end together, at a = ±(0.573, 0.573).
name: Two neurons
network:
  type: weights            # tau dn/dt = -n + W a + b, with tau = 1 s and b = 0
  W: [[0, 1],
      [1, 0]]
amplifier: {shape: arctan, gain: 1.4}   # below gain 1 only the origin is left
initial: {outputs: [0.9, -0.5]}
simulation: {stop: 20s}
