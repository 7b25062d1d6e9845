"""C that a reviewer can hold against the source: `esterel compile --readable`.

It takes a program in which each instance is a thread (`passes/instances.py`), with its GRC unsimplified and scheduled,
and gives one C file with the classic interface. There is no `goto`, and no table but the program's own.

`control` and `cycles` print the nodes, and `data` their actions, as `code` in which variables are still tokens.
`layout` then makes each variable a local, a member or a parameter, and merges the instances whose text is the same.
`interface` puts the file together.
"""
