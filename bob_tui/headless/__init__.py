"""The front end that prints."""
