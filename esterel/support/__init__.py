"""General tools that know nothing of Esterel, and import nothing from the rest of the compiler."""
