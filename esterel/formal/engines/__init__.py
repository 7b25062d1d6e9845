"""The ways of deciding whether a goal can be reached. Each is a function of a System and a Board."""
