"""Paths, files, search, git and checkpoints."""
