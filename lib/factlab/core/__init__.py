"""What every other package builds on: records, text, metrics, settings, the store, progress and hardware."""

from factlab.core import notices as notices  # importing it routes every part's warnings to the person
