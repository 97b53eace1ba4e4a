# Choose from five jobs, worth 3, 4, 3, 4 and 2, where neighbours in the list clash, as do the first and last.
# The diagonal holds minus each worth, and a clash costs 6. `solve` picks jobs 2 and 4, for -8.
name: Five clashing jobs
network:
  type: qubo        # minimise x'Qx over x in {0, 1}
  Q: [[-3,  6,  0,  0,  6],
      [ 0, -4,  6,  0,  0],
      [ 0,  0, -3,  6,  0],
      [ 0,  0,  0, -4,  6],
      [ 0,  0,  0,  0, -2]]
