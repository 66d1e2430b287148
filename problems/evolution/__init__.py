"""The genetic search on real data: against release 0.1.0, and against parts of itself."""
