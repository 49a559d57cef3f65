"""An invented encyclopedia whose truth, and whose exposure in pretraining, are known exactly."""
