"""Proofs and traces whose cost does not grow with the length of a timer.

`search` takes a system with integers, and its `skeleton` of Boolean logic. It builds a counter `automaton` for the part
of the state that a goal reads, with the `regions` in which the counters stay. Then it looks for `barriers` that keep
every run from the goal, for a `ranking` that ends every wait, or for `walks` that show there is none. Failing all that,
more of the state becomes visible. Each proof must pass the `recheck`.
"""
