# The 4-bit A/D converter in parts that can be bought: 1% resistors and real op-amps.
# `solve` gives the code, `parts` the shopping list, and `yield` the share of builds that get all 16 codes.
name: 4-bit A/D converter on a breadboard
network:
  type: adc
  bits: 4
  input: 11.3       # in steps of the lowest bit; on the board a step is 0.1 V
  tau: 10ms         # slow beside the op-amps
amplifier:
  shape: saturating # an op-amp stage that clips
  range: [0, 4]     # volts
  gain: 200         # a bit is undecided within 0.04 steps of its threshold
hardware:
  series: E96
  opamp: TL082
  mismatch: {tolerance: 1%}   # this moves the thresholds by tenths of a step
