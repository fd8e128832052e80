"""Setting up triggers, and following what they start."""
