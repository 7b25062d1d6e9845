"""Syntax: a source's text comes in, and its tree goes out, with every syntax error.

`grammar.py` defines the language, `generate.py` turns it into `tables.py` ahead of time, and `lexer.py` and `parser.py`
run those tables. Parsing never raises and looks at no declaration, so what only names can settle, such as whether
`T[i]` is an element or a counted delay, is left to the elaborator.
"""
