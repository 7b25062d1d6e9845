"""Decides what a program can reach, at the level of bits.

In come dataflow graphs. `blasting` turns them into one and-inverter graph, the `product` machine, whose inputs are
those of the `environment`. A question is a literal of that graph: can it ever be true? The `scheduler` cuts out the
`system` that the open questions depend on, and gives it to a `portfolio` of `engines`. Out comes, for each question, a
proof, a shortened trace, or the depth that was searched.

Whatever cannot be computed here, such as a host's function, is a *free* value. A proof holds whatever the free values
are, and a trace refutes only if it does so whatever they are.

Besides the bits, `blasting` records the words, from which come `integers` for the engine for counters, and the `export`
to BTOR2. `abstraction` shrinks data whose size does not matter, `liveness` turns waits into questions of safety, and
`certificates` checks each proof before it counts.

`symbolic` stands apart: it gives BDDs for the control of a circuit. Nothing in this package runs a pass or the
interpreter, so passes can call it.
"""
