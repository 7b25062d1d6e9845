"""Transition systems, and the engines that decide what they can reach."""
