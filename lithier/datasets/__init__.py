"""Data from files: RCV1, the embedded sets and users' own."""
