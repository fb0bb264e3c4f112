"""Brackets, vectors and matrices, and their traces and eigenvalues."""
