"""The goal, the measure of size, and the Pareto front."""
