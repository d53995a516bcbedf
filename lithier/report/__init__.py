"""Turn a frame of results into tables, tests, figures and documents."""
