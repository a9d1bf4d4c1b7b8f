"""Decides whether a proposal is allowed, denied or put to the user."""
