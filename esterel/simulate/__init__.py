"""Running programs: the engines, the machine that checks their inputs, and the texts that drive it.

A linked program and the inputs of each instant come in; outputs, transcripts and waveforms go out. Every engine gives
the reactions of the reference interpreter, and stops in the same instant on a run-time error.
"""
