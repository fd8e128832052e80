"""The tasks of the suite `hard`, a module for each kind, each with its files and right answers."""
