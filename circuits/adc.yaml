# A 4-bit A/D converter. Each bit subtracts its weight from the bits below it,
# so the circuit ends on the nearest code from any start: here 11 = 1011.
# With `variant: symmetric` it is Tank and Hopfield's circuit, which has wrong codes and hysteresis.
name: 4-bit A/D converter
network:
  type: adc
  bits: 4
  input: 11.3     # in steps of the lowest bit
  tau: 1ms
