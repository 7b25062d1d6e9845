"""The control circuit as BLIF and AIGER."""
