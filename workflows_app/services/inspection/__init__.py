"""Looking inside a run, for people."""
