"""Owns the terminal: its modes, its input and its signals."""

from textual.drivers.linux_driver import LinuxDriver


class SteadyDriver(LinuxDriver):
    pass
