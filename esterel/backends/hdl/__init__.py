"""Verilog, VHDL and CIRCT: one register-transfer model comes in, and its text goes out.

`spelling` has the operators of all three side by side. `verilog`, `vhdl` and `circt` print the rest, and decide
nothing about the hardware. `testbench` prints a bench from the ports and the expected reactions.
"""
