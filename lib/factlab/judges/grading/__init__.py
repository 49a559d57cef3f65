"""Comparing a final answer with a gold answer, by the type of the gold answer and without a model."""
