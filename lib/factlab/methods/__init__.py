"""The papers' methods and their baselines."""
