"""What is kept on disk outside the workspace."""
