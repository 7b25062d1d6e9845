"""The kernel language: typed modules and instances, with every derived statement expanded.

The elaborator makes it, `passes/inline.py` flattens it, and the interpreter and the GRC builder read the flat form.
Names are resolved to objects, which are compared by identity. `checker.py` asserts what holds of both forms.
"""
