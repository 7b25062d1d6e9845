"""The representations of a program, each with its printer and its checker."""
