"""Cutting English sentences into claims, without a model."""
