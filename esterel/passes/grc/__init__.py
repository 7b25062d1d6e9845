"""The passes that make a GRC from a linked kernel program, and prepare it for sequential code.

`build` takes the program and gives a graph that reacts as it does, and is constructive in the same instants. It leaves
signals to `signals`, and data to `storage` and `definedness`. `simplify` removes what cannot matter from a graph that
is proved constructive. `schedule` takes a graph and gives one order of its nodes that suits every instant.
"""
