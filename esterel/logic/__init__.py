"""Boolean logic and its solvers. Nothing here knows of Esterel.

    aig          and-inverter graphs that only grow, their literals, bit-parallel simulation, and AIGER
    network      a graph of the same gates that is edited in place
    words        arithmetic on lists of literals
    sat, abc     the SAT solver, and Berkeley ABC
    bdd          decision diagrams, and reachability with them
    twolevel     small sums of products, from decision diagrams

Searches take a `support.budget.Budget` or a count of conflicts, so their answers do not depend on the machine's speed.
Only ABC's prover is limited in seconds.
"""
