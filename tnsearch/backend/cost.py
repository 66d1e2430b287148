"""The cost model. Work is in seconds of a nominal core, and is counted, never timed."""

CALL = 0.9e-6
"""One call into NumPy. Higher makes small networks seem costlier beside large ones."""
FLOP = 1 / 36e9
"""One multiply-add in double precision. Higher makes high ranks seem costlier."""
COPY = 0.7e-9
"""One entry moved by a transposition. Higher makes passes over the data seem costlier."""
