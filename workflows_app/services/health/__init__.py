"""Whether the parts of the installation are there: status, metrics and `doctor`."""
