"""Signatures, against skilled imitation."""
