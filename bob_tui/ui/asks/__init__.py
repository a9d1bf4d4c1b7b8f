"""The dialogs in which the engine asks the user, and when they may open."""
