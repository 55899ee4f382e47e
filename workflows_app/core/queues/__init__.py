"""What queued jobs demand, where their pods fit, and whose turn it is."""
