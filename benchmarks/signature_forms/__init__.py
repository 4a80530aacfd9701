"""Signatures on forms, and their copies: python -m benchmarks.signature_forms"""
