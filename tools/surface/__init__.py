"""Tenon's public surface as lists of facts, which a release records and later ones must keep."""
