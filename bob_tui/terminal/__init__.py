"""Commands on pseudo-terminals, and their screens."""
