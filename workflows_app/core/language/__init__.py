"""Turns workflow files into checked definitions."""
