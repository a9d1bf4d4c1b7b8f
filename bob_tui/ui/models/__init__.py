"""Setting up and choosing models, and what fills their windows."""
