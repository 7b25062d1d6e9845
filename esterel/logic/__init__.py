"""Boolean logic and its solvers. Nothing here knows of Esterel."""
