"""The kinds of tensor that a network can be fitted to."""
