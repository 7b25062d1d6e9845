"""The proof that every reaction is constructive, and the removal of cycles.

In comes a raw circuit, which may be cyclic and means what it does in three-valued logic. Out comes a levelised one that
reacts alike in every reachable instant, or an error that shows a cycle and a script that leaves it unknown.

`levelise` is the entry. It finds the `cycles`, and asks `proof`, which uses BDDs and follows only the control and short
`counters`, and `search`, which follows data with the engines of `formal`. `deadlock` explains a failure, and `unroll`
replaces each cycle by gates. All budgets count work, so the verdict is the same on every run.
"""
