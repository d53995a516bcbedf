"""The data sets of experiments: RCV1, the embedded sets, and users' files."""
