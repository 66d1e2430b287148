"""Exact recovery: the cut bounds say which structures to try, and fits escape local minima."""
