"""The case screen and its routes."""
