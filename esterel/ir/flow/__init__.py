"""The flow: one instant as sequential code."""
