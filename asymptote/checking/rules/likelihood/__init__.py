"""The log-likelihood, its derivatives and their moments, and nuisance parameters."""
