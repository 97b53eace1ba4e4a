# Five letters on a 10 x 10 grid: 100 neurons and 9,900 synapses. Try:
#   hopfield-analog recall letters.yaml --engine spice --plot recall.png
#   hopfield-analog advise letters.yaml --set network.rule=hebb
name: Letters
network:
  type: memory
  rule: projection               # letters overlap, which Hebb's rule suffers from
  cue: {pattern: A, flip: 20%}   # `seed` picks the pixels; `mask` would blank them instead
  tau: 1ms
  patterns:
    A: |
      ....##....
      ...####...
      ..##..##..
      .##....##.
      .##....##.
      .########.
      .########.
      ##......##
      ##......##
      ##......##
    C: |
      ..#######.
      .#########
      ###.....##
      ##........
      ##........
      ##........
      ##........
      ###.....##
      .#########
      ..#######.
    H: |
      ##......##
      ##......##
      ##......##
      ##......##
      ##########
      ##########
      ##......##
      ##......##
      ##......##
      ##......##
    T: |
      ##########
      ##########
      ....##....
      ....##....
      ....##....
      ....##....
      ....##....
      ....##....
      ....##....
      ....##....
    X: |
      ##......##
      ###....###
      .###..###.
      ..######..
      ...####...
      ...####...
      ..######..
      .###..###.
      ###....###
      ##......##
