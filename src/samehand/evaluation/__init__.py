"""Samples, trials, cross-validation, and fitting a population."""
