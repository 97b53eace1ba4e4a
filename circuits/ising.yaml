# Three spins that all want to differ, which no state allows. A field picks among the compromises:
# `solve` gives (-1, 1, 1), with energy -2.
name: Frustrated triangle
network:
  type: ising       # minimise the sum over i < j of J_ij s_i s_j, plus the sum of h_i s_i
  J: [[0, 1, 1],
      [0, 0, 1],
      [0, 0, 0]]
  h: [0.5, -0.3, -0.2]
