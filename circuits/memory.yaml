# The four-neuron memory of Hagan, Demuth and Beale, Neural Network Design.
# The two patterns are orthogonal. Only they and their inverses are stable, each with
# a high-gain energy of -8 (-4 without the diagonal). Try: hopfield-analog recall memory.yaml
name: Four-neuron memory
network:
  type: memory
  patterns:
    - [1, 1, -1, -1]
    - [1, -1, 1, -1]
  rule: hebb               # W is the sum of the patterns' outer products
  keep_diagonal: true      # as in the book; by default no neuron feeds itself
  cue: [1, 1, "?", "?"]    # the first half of pattern 1; a "?" starts at 0 V
