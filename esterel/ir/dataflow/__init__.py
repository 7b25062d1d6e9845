"""The dataflow: one instant as an acyclic graph of operations on words."""
