"""Pure decisions: no database, no cluster, no clock."""
