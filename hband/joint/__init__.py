"""Teff and [Fe/H] together, from whichever lines a star has."""
