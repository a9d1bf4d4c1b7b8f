"""Where the user writes to the agent."""
