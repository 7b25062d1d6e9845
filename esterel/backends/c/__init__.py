"""Prints C. In come a flow (`flow_printer`) or a levelised circuit (`equations`); out comes the text of a file.

    names       identifiers that no name of the user's can break
    host        C types, and the declarations of what the user supplies
    frame       the state, temporaries, constant tables and support functions that the code asks for
    data        expressions and actions; the spelling of every operator
    unit        what a reaction may ask of its interface, and how the parts make a file
    interfaces  the classic interface and the re-entrant one; `systemc` wraps the latter

Nothing here reads the text that it has printed. The C is C99 and C++, needs no library, and has no undefined
behaviour whatever the width of `int`.
"""
