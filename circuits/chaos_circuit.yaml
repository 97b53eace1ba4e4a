# Yang and Yuan's chaotic network, dx/dt = -x + W tanh x, built as such papers build it.
# Each neuron is an inverting integrator (10 kΩ beside 10 nF, with weight resistors of 10 kΩ / |w|)
# and a tanh cell: a 10 kΩ / 520 Ω stage, an NPN pair with a 1.1 mA tail, and a difference amplifier.
name: Chaotic circuit with transistor tanh cells
network:
  type: weights
  tau: 100us
  W: [[ 3.8, -1.9,  0.7],
      [ 2.5,  0.06, 1],
      [-6.6,  1.3,  0.07]]
initial: {voltages: [0.1, 0.1, 0.1]}
simulation: {stop: 10ms, points: 2001}
hardware:
  topology: integrator
  resistance: 10k
  # The offsets are trimmed out. The tanh cell magnifies them 20 times, and 1 mV ends the chaos:
  # try --set hardware.opamp.offset=1mV
  opamp: {part: TL082, offset: 0}
  sigmoid: transistor
