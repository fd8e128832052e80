"""The database backend of a cluster."""
