"""A levelised circuit as one acyclic graph of operations on words. `translate.build_dataflow` makes it."""
