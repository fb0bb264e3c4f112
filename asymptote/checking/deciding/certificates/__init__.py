"""Proofs of inequalities. `proofs.py` says how they are found."""
