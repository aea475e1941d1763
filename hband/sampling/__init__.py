"""Running PyMC models fast, and what to make of their draws. PyMC is imported only to compile."""
