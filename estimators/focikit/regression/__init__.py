"""Features and regressors shared by the independence test, direction and expectation."""
