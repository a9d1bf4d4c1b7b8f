"""The socket server and a session's lifetime."""
