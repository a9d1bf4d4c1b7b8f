"""Finds, starts and talks to engines."""
