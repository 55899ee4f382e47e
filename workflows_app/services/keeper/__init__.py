"""Records what a run does to the cluster, and takes it back."""
