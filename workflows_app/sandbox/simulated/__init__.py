"""Nodes whose containers do not run: a small controller plays their kubelet."""
