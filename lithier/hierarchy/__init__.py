"""The relaxed class hierarchy: one graph, solver and prediction kernel for every way to split."""
