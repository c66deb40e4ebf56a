"""Training: recipes, the training loop, and its output directory."""
