"""The symbols that a manuscript defines, with their arguments."""
