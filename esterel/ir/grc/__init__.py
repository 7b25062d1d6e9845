"""GRC: a selection tree for the state, and one acyclic graph of control flow for all instants."""
