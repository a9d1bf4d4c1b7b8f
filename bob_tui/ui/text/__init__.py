"""Typing: the one text box that the prompt and every dialog use."""
