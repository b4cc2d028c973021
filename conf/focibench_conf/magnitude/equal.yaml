# β ~ U(0, 1): confounders and signals are alike in size
low: 0.0
high: 1.0
