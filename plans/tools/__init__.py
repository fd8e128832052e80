"""The tools that steps can call, one module each."""
