"""The terminal pane and the list of jobs."""
