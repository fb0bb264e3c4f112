"""Estimators other than the MLE: optima, roots, functionals and those given in words."""
