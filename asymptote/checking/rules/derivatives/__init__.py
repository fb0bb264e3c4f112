"""The derivative of any expression, by the parameter or by a function of it."""
