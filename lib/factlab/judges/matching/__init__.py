"""Comparing a reply with a gold answer, without a model."""
