"""Zois and Anastassopoulos's fusion of correlated decisions."""
