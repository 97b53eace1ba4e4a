# The shortest round trip through seven cities. Run `solve --plot tour.png` on it.
# There are 49 neurons, one for each city at each stop of the tour.
name: Seven cities
network:
  type: tsp
  cities:           # [x, y] for each; or the name of a table or a TSPLIB file
    [[0, 0], [9, 7], [4, 1], [1, 6], [10, 2], [5, 9], [5, 5]]
