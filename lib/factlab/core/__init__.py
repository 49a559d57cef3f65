"""What every other package builds on: records, text, metrics, settings, the store, progress and hardware."""
