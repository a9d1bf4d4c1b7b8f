"""The slash commands that belong to no other part."""
