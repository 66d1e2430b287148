"""Devices, slabs and the cost model."""
