"""A black-box benchmark of terminal coding agents, side by side. Linux, as root.

Each runs on a 120×40 terminal, in a network namespace that has only loopback, with a scrubbed
environment, a fresh home and a 50-file repository, against a scripted model server.
"""
