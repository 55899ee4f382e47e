"""Queues: their settings, their state, and admission."""
