"""Talks to a Kubernetes API server, in plain JSON."""
