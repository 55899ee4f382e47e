"""Sends HTTP requests and runs commands in pods, for calls, probes and webhooks."""
