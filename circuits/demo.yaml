# Sixteen op-amp/RC neurons that store three patterns in their resistors:
#   + + + + + + + + - - - - - - - -
#   + + - - + + - - + + - - + + - -
#   + - + - + - + - + - + - + - + -
# The start is a faint copy of the second with neurons 2, 7 and 12 wrong. The circuit corrects them.
name: Sixteen-neuron memory
network:
  type: circuit
  C: 10nF
  R: 10k
  # In siemens: 5u is a 200 kΩ resistor, and a minus sign takes it from the inverting output.
  T: [[   0,   5u,   5u,  -5u,  15u,   5u,   5u,  -5u,   5u,  -5u,  -5u, -15u,   5u,  -5u,  -5u, -15u],
      [  5u,    0,  -5u,   5u,   5u,  15u,  -5u,   5u,  -5u,   5u, -15u,  -5u,  -5u,   5u, -15u,  -5u],
      [  5u,  -5u,    0,   5u,   5u,  -5u,  15u,   5u,  -5u, -15u,   5u,  -5u,  -5u, -15u,   5u,  -5u],
      [ -5u,   5u,   5u,    0,  -5u,   5u,   5u,  15u, -15u,  -5u,  -5u,   5u, -15u,  -5u,  -5u,   5u],
      [ 15u,   5u,   5u,  -5u,    0,   5u,   5u,  -5u,   5u,  -5u,  -5u, -15u,   5u,  -5u,  -5u, -15u],
      [  5u,  15u,  -5u,   5u,   5u,    0,  -5u,   5u,  -5u,   5u, -15u,  -5u,  -5u,   5u, -15u,  -5u],
      [  5u,  -5u,  15u,   5u,   5u,  -5u,    0,   5u,  -5u, -15u,   5u,  -5u,  -5u, -15u,   5u,  -5u],
      [ -5u,   5u,   5u,  15u,  -5u,   5u,   5u,    0, -15u,  -5u,  -5u,   5u, -15u,  -5u,  -5u,   5u],
      [  5u,  -5u,  -5u, -15u,   5u,  -5u,  -5u, -15u,    0,   5u,   5u,  -5u,  15u,   5u,   5u,  -5u],
      [ -5u,   5u, -15u,  -5u,  -5u,   5u, -15u,  -5u,   5u,    0,  -5u,   5u,   5u,  15u,  -5u,   5u],
      [ -5u, -15u,   5u,  -5u,  -5u, -15u,   5u,  -5u,   5u,  -5u,    0,   5u,   5u,  -5u,  15u,   5u],
      [-15u,  -5u,  -5u,   5u, -15u,  -5u,  -5u,   5u,  -5u,   5u,   5u,    0,  -5u,   5u,   5u,  15u],
      [  5u,  -5u,  -5u, -15u,   5u,  -5u,  -5u, -15u,  15u,   5u,   5u,  -5u,    0,   5u,   5u,  -5u],
      [ -5u,   5u, -15u,  -5u,  -5u,   5u, -15u,  -5u,   5u,  15u,  -5u,   5u,   5u,    0,  -5u,   5u],
      [ -5u, -15u,   5u,  -5u,  -5u, -15u,   5u,  -5u,   5u,  -5u,  15u,   5u,   5u,  -5u,    0,   5u],
      [-15u,  -5u,  -5u,   5u, -15u,  -5u,  -5u,   5u,  -5u,   5u,   5u,  15u,  -5u,   5u,   5u,    0]]
amplifier: {shape: tanh, gain: 4}
initial:
  voltages: [0.04, -0.07, -0.17, -0.13, 0.05, 0.10, 0.11, -0.06,
             0.15, 0.05, -0.10, 0.12, 0.10, 0.13, -0.16, -0.19]
simulation: {stop: 1ms}
hardware: {topology: integrator}   # op-amp integrators; `passive` is Hopfield's own figure
