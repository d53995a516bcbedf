"""A study from its configs to its files: what `lithier run` and `lithier.run` both do."""
