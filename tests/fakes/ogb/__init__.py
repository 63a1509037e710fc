"""Stands in for the Open Graph Benchmark."""
