"""Elaboration: syntax trees come in, and a kernel program goes out, with one module for each set of generic values.

In the result every name is resolved, every expression is typed, every derived statement is expanded, no loop is
instantaneous and no variable is shared. `run` is still an instance: `passes/inline.py` flattens it. One walk both
checks a module's text and builds its terms, so generic types and sizes are always known.

`linker.py` is the way in, and `analysis.py` serves editors. Below them, `modules` uses `statements`, which uses
`expressions`; all three share `scope.py`.
"""
