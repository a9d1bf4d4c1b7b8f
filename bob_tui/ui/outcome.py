"""How the app ended."""

from typing import NamedTuple


class Outcome(NamedTuple):
    """`message` is printed once the terminal is back. `demo` asks for the tour next."""

    status: int = 0
    message: str = ""
    demo: bool = False
