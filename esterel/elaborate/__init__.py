"""From syntax trees to one kernel program: names, types, `run`, the static rules, and derived statements.

`linker.py` is the way in, and `analysis.py` serves editors. One walk per instance of a module checks its text and
builds its kernel terms, so generic types and sizes are always known.
"""

from esterel.elaborate.linker import link_files, link_sources

__all__ = ["link_files", "link_sources"]
