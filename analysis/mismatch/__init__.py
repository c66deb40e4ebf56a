"""What differs between a question and its best-matching sentence. It uses no gold answer and no spaCy."""
