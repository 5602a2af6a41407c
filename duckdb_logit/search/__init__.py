"""Searches that ask a backend for one summary after another."""
