"""The cost model. Work is in seconds of a nominal core, and is counted, never timed."""

CALL = 0.9e-6

FLOP = 1 / 36e9  # one double-precision multiply-add

COPY = 0.7e-9  # one entry moved by a transposition
