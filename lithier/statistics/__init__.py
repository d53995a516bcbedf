"""Scores of predictions, and tests of the differences between them. Arrays in, numbers out."""
