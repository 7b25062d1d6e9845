"""The constructive circuit: gates and registers for control, which trigger the GRC's data actions.

Hardware, the equational C and the verifier all start from it. `netlist` defines its two forms, raw and levelised, and
`checker` their invariants. `printer` writes a text that `esterel.circuit.reader` reads back.
"""
