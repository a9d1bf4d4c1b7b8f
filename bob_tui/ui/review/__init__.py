"""The diff widget, and the review screen that is built on it."""
