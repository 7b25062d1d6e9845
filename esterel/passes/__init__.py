"""Translations between the representations, and their optimisations."""
