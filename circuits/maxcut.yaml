# The heaviest cut of the Petersen graph: 12 of its 15 edges. Run `solve` on it.
# Joined nodes inhibit each other, and as the gain rises each takes a side.
name: Max-cut of the Petersen graph
network:
  type: maxcut
  graph:            # [node, node] or [node, node, weight]; or the name of a file of edges
    [[1, 2], [2, 3], [3, 4], [4, 5], [5, 1],
     [1, 6], [2, 7], [3, 8], [4, 9], [5, 10],
     [6, 8], [8, 10], [10, 7], [7, 9], [9, 6]]
