"""The representations of a program, each with its printer and its checker. The passes between them are in `passes`.

`types.py`, `operators.py` and `ranges.py` define data once for all of them.
"""
