# β ~ U(0, 0.01): the signals dominate
low: 0.0
high: 0.01
