"""Trains the form network: python -m training.forms"""
