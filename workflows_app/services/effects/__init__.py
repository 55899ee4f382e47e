"""One handler for each effect that `core` can ask for. A new module here is found by itself."""
