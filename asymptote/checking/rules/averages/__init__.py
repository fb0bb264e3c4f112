"""Expectations, integrals over the data, and sums."""
