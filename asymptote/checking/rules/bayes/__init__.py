"""Priors, posteriors and integrals over the parameter."""
