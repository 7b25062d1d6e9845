"""Proofs and counterexamples, in the user's terms: `check`, `verify` (in `properties`), `equiv` and `testgen`.

In come sources and what is asked of them. A `project` links the program and its observers and compiles them into the
product machine of `formal`, whose engines answer the questions. Every trace that they find goes through a `replay` on
the interpreter, with the user's host if there is one. Out come `results`.

A proof holds for any host. A refutation has been replayed, and owes nothing to a stand-in for the host.
"""
