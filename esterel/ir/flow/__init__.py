"""The flow: one instant as sequential code over small control variables. It holds no text of any target language.

`steps` is the graph that the passes of `passes.flow` rewrite. `words` is what they end with: numbered basic blocks
over machine words, which a back end only has to print. Data stays as the GRC has it, in effects and expressions.
Every step and block has a place in the source, and with it an instance path.
"""
