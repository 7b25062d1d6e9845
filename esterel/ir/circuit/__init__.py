"""The constructive circuit: gates and registers that trigger data actions."""
