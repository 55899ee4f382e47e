"""Injecting and reverting faults. `reversal`, `sweeper` and what they import need no database."""
