"""The relations as PyMC models, which are compiled once and then only given new data."""
