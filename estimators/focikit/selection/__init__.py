"""Methods that choose the variables that drive a response."""
