"""Models, through litellm."""
