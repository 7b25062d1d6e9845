"""The version of the compiler, which generated files carry."""

VERSION = "0.1.0"
