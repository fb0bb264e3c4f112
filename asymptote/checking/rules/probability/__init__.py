"""Events and their probabilities, distribution functions and limit laws."""
