"""Read and write users' files. Every command and config uses these readers."""
