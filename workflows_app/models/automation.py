"""Schedules and webhook deliveries."""
