"""Prints LLVM IR. A lowered flow comes in, the same as for the fast C, and the text of one module goes out.

The text names no target, calls no library, and has typed pointers, which old and new versions of LLVM both read.
Its own names have a dot, so that none can be a user's. `module` builds text, `data` prints expressions and effects,
`reaction` the flow, and `interfaces` what surrounds it: the classic C interface, or that of runtime/engine.h.
"""
