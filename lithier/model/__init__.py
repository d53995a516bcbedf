"""The text classifier: its training, predictions, calibration, evaluation and file format."""
