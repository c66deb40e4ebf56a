"""The metric `equivalent`: whether an answer is right in other words, by rules or by a judge model."""
