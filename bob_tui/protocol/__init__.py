"""Frozen data that the engine and its front ends exchange."""
