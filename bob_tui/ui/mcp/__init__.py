"""`/mcp`: the servers and what can be done to them."""
