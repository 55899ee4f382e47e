"""Copying artifacts between pods and the store, and reading them."""
