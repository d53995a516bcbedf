"""The data sets of experiments: the named ones, users' files, and the fetching of those that are absent."""
