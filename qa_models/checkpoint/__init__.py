"""The stored form of a trained network."""
