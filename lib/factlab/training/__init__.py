"""Thin layers on TRL's trainers."""
