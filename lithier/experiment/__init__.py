"""From a config to a results frame: cells, stages, the cache and workers."""
