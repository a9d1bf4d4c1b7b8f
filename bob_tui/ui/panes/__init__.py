"""The panes around the conversation, and how they share the screen."""
