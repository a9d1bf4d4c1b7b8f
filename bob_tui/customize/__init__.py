"""Modes, rules, skills, commands, personas and server lists: files into data."""
