"""Passages, and search over them."""
