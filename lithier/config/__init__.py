"""Read a YAML config, validate it, and expand it into a list of cells."""
