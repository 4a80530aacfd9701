"""Synthetic nuisance, and the training of the network that finds it."""
