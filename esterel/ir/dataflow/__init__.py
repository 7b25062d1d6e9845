"""The dataflow: one instant of a program, control and data together, as an acyclic graph of operations on words.

`passes/datapath` makes it from a levelised circuit. The verifier turns it into bits as it is; for hardware, named
passes rewrite it and `passes/rtl` gives it wires and processes. `terms` says what holds, and `checker` tests that.
Terms are made only through `builder`, which shares and folds them. `printer` writes the text of `esterel dump`.
"""
