"""Use cases: all that reads or writes both the database and the cluster."""
