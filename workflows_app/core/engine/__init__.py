"""The decision half of reconciliation; `decide.decide` is the way in."""
