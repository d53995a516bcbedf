"""The relaxed class hierarchy. All ways of splitting share one graph type, solver and search."""
