# A known E[y | X] in one to five conditioners
_target_: focibench.scenarios.surfaces.dimensions
model: sum  # sum, product, classes
n: 1000
p: 5
queries: box  # box, data
