"""Explorations: starting them, driving them one run at a time, and showing them."""
