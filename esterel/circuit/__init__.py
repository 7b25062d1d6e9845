"""Stored circuits: `reader.parse_circuit` takes the text of `dump --stage circuit`, and gives a checked circuit.

Text that any release wrote must still open. The circuit itself is defined in `esterel.ir.circuit`.
"""
