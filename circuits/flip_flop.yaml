# Two amplifiers that inhibit each other hold one bit. A current pulse flips it.
name: Flip-flop in real part values
network:
  type: circuit
  C: 10nF
  leak: 10k                # the resistor to ground; the synapse loads the node as well
  T: [[0, -100uS],         # 10 kΩ from the other neuron's inverting output
      [-100uS, 0]]
amplifier: {shape: saturating, gain: 10, range: [-5V, 5V]}
initial: {voltages: [50mV, -20mV]}
inputs:
  - name: reset
    into: [-1mA, 1mA]
    wave: {type: pulse, start: 400us, width: 150us, rise: 1us}
simulation: {stop: 1ms}
