"""The user's tags, notes, corrections and saved filters, and the search for label errors."""
