"""Feature selection, for terms and for the columns of a table."""
