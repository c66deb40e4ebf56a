"""Files as records: containers, columns and size limits."""
