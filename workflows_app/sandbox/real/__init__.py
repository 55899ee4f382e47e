"""The node whose containers really run."""
