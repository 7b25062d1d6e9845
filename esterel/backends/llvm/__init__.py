"""Prints LLVM IR. A lowered flow comes in, the same as for the fast C, and the text of one module goes out.

    module      builders of text
    storage     where values lie, and how they are passed
    data        expressions and effects; `structures` copies, compares and checks those
    reaction    the flow, and what it asks of its surroundings
    classic, reentrant, engine    the surroundings: the two interfaces of the C, and that of runtime/engine.h
    bridge      C for what only a C compiler knows: the size of an abstract type, and how a structure is passed

The text names no target, calls no library, and has typed pointers, which old and new versions of LLVM both read.
Its own names have a dot, so that none can be a user's.
"""
