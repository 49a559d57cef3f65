"""Thin layers on TRL's trainers, and the world's pretraining."""
