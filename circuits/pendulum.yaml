# Five neurons that imitate a driven pendulum: θ'' = -9.8 sin θ - 0.5 θ' + 0.5 u, with the read-out as θ.
# The weights are those attributed to Delgado, Kambhampati and Warwick (1995), who fitted them by chemotaxis.
# They are not symmetric, so the energy may rise, but the network is diagonally stable.
# `predict` runs it on a record of the pendulum, and `identify` fits a network of its own to one.
name: Pendulum twin
network:
  type: weights
  W: [[ 0.4684, -2.4995,  0.4211, -0.2848,  0.1995],
      [ 1.3615,  0.0642,  0.0413, -1.8925, -1.6608],
      [-0.8185, -0.9241, -0.0743, -0.1264,  0.1484],
      [-0.3257,  1.2319, -1.0997,  0.2192, -0.8547],
      [-1.2444,  0.4396, -0.5466,  1.7342, -0.5953]]
inputs:   # one signal u, the sum of two sines; `predict` puts one column in the place of both
  - name: u
    into: &g [-0.0050, -0.2111, 0.1689, 0.0645, -0.0413]
    wave: {type: sine, amplitude: 1.5707963268, frequency: 0.4Hz}
  - name: u
    into: *g
    wave: {type: sine, amplitude: 1.5707963268, frequency: 0.2Hz}
readout: {matrix: [[1, 0, 0, 0, 0]]}   # y1 = n1, in radians
initial: {voltages: [-0.0097, -0.0065, 0.0171, -0.0097, 0.0025]}
simulation: {stop: 20s, points: 401}
