"""Refusals, warnings and errors as stable codes with parameters, and their message templates."""
