"""What a run will need, worked out from its settings before anything runs."""
