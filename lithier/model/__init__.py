"""A trained text classifier, and the file that holds it."""
