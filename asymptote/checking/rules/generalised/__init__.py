"""What only a generalised linear model has: θ, b, V, a link and a dispersion."""
