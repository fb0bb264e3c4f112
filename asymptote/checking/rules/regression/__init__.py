"""The symbols of least squares, which the regression families share."""
