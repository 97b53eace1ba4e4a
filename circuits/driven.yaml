# A damped resonator of two neurons, driven by a sine and read through a slower third.
# The weights are not symmetric and the input varies, so the energy may rise.
name: Driven resonator
network:
  type: weights
  tau: [1ms, 1ms, 2ms]
  W: [[0.6, -2, 0],
      [2, 0.6, 0],
      [1.5, 0, -0.5]]
inputs:
  - name: drive
    into: [1, 0, 0]
    wave: {type: sine, amplitude: 0.4, frequency: 250Hz}
  - name: step
    into: [0, 0, 1]
    wave: {type: samples, times: [15ms, 16ms], values: [0, 0.5]}
readout: {matrix: [[0, 0, 2]], of: outputs}   # adds the column y1 = 2 a3
initial: {voltages: 0}
simulation: {stop: 30ms}
hardware: {topology: integrator}
