name: Driven pair
network: {type: circuit, C: [10nF, 22nF], leak: 10k, T: [[0, -100uS], [80uS, 20uS]], I: [5uA, 0]}
amplifier: {shape: arctan, gain: {from: 1, to: 3, over: 300us}, range: [-2V, 2V]}
initial: {voltages: [50mV, -20mV]}
inputs: [{name: drive, into: [50uA, 0], wave: {type: sine, frequency: 2kHz}}]
readout: {matrix: [[1, -1]], of: outputs}
simulation: {stop: 1ms, points: 21}
hardware: {series: E24, mismatch: 2%}
seed: 7
