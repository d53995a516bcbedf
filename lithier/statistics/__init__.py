"""Metrics, significance tests and train/test splits, as plain functions of arrays."""
