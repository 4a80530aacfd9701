"""Trains the free-text network and makes its population."""
