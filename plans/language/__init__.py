"""The plan document: schema, expressions, graph and validation. Pure functions only."""
