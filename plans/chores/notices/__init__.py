"""Delivering the outbox, which `plans/engine/core/outbox.py` fills."""
