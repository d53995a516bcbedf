"""Run studies from their configs to their output files, and compare and export predictions."""
