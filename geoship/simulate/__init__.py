"""Simulated radar images with ships of known position, size and direction."""
