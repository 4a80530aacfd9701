"""Trains the bundled `signature` population: python -m training.signatures"""
