"""Schemas of the faults, with the fields that Chaos Mesh gives them."""
