"""Seeded cattle, lanes and depth cameras whose true weights and outlines are known."""
