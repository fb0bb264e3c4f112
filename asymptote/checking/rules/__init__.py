"""What each symbol and operator means.

A rule takes the reader, a symbol and the items after it, and gives a `Reading`; or None, if the
symbol does not stand there in that role. The three `*_vocabulary.py` files say which rule reads
which role. The rules are in folders by subject, and a folder imports only those below it in the
layers of `pyproject.toml`.
"""
