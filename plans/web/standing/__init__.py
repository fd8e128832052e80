"""The page on which a standing approval is given."""
