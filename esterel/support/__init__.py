"""General tools that know nothing of Esterel."""
