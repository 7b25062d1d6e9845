"""Runs generated code and the user's C, built by the system's compiler or by llvmlite, and called through cffi.

In come a program and the user's files; out come an Engine and a Host like any other. Generated code alone runs in this
process. As soon as the user's C is linked with it, its declarations are first held against the program's, and it runs
in a worker process: whatever it does, Python lives to say so.
"""
