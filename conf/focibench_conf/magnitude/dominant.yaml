# β ~ U(10, 20): the confounders dominate
low: 10.0
high: 20.0
