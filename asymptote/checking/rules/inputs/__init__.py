"""The points and the data at which a symbol is taken, and its indices."""
