"""Settings and prompts, as packaged data."""
