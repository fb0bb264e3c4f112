"""One row of a regression family, as formulas that the engine can expand."""
