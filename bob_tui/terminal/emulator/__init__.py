"""All that touches libghostty-vt. Loading it is slow, so it is imported only when needed."""
