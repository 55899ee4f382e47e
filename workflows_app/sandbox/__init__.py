"""A private Kubernetes made of the real control-plane programs."""
