"""Topline's library: plain functions that turn overhead depth frames of cattle into weights."""
