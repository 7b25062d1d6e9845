"""From the units of the library to kernel modules: their declarations, and the binding of formals to actuals."""
