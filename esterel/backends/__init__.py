"""The printers of the target languages.

A flow, a circuit or a dataflow comes in, already optimised, and text goes out. The same input gives the same bytes, and
no name that a user chooses can break the text. Fixed text is in `runtime/`.
"""
