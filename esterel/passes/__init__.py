"""Translations between the representations of `ir`, and their optimisations.

Each pass takes a representation that its checker accepts and leaves one that it accepts, with the same reactions.
Nothing here prints a target language. `pipeline.py` puts the passes in order.
"""
