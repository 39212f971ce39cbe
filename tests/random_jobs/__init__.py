"""Whole jobs, drawn from a seed, run with default settings and compared with a model that shares no code with kclone.

`draw` makes a clean job, and `slips` puts one mistake into some. `play` runs it night by night. `model` says what the
user meant the target to hold, and `verdict` compares that with what it does hold.
"""
