"""Readers for the depth files that people have. Outside formats end here."""
