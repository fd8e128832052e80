"""State transitions, scheduling, leases, dispatch and events.

Rows are the truth and messages are hints. No transaction spans a call.
"""
