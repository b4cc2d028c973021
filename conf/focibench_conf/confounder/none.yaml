# No adjustment
dim: 0
