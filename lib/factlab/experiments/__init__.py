"""The stored stages that the notebooks call."""
