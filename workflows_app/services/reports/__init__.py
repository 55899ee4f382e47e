"""A run as a file: JUnit XML and an HTML page."""
