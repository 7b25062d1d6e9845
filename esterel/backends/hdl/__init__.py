"""Verilog and VHDL: one register-transfer model comes in, and its text goes out.

`spelling` has the operators of both languages side by side. `verilog` and `vhdl` print the rest, and decide nothing
about the hardware. `testbench` prints a bench from the ports and the expected reactions.
"""
