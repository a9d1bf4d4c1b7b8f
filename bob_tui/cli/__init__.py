"""Arguments only; each subcommand imports what it needs."""
