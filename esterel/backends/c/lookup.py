"""Moved."""

from esterel.passes.expressions import as_table as as_table
