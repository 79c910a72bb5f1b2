"""What links are for: terms, names, tags, labels and dictionaries."""
