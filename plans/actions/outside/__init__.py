"""Asking somebody with no account to answer one decision, by a link in a mail."""
