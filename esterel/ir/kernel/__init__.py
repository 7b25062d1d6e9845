"""The kernel language: one linked, typed program with every derived statement expanded."""
