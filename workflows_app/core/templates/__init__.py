"""One module for each template type: its schema and its decision."""
