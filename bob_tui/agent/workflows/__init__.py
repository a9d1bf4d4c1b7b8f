"""Runs workflow files."""
