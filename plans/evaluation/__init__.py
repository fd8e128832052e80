"""Measuring how often models get a suite of goals right, through the real engine."""
