"""Benchmarks: `make bench`. Each module is a program that finds its cluster through KUBECONFIG."""
