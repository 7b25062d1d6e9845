"""GRC, Potop-Butucaru's graph code: the form from which both the fast C and the circuit are made.

`selection` holds the state, as a tree of the places where control can rest. `graph` holds one acyclic graph of control
flow that serves every instant, and `actions` the typed effects on cells to which all data is reduced. Nothing is left
of modules, derived statements or reincarnation: each node runs at most once in an instant. Only `dependencies`, from
emissions to tests, can close a cycle. `checker` states the invariants, and `printer` writes the text of `dump`.
"""
