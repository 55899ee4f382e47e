"""Exploration: from a survey to the next experiment, and from the evidence of runs to findings."""
