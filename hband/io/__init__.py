"""Files and archives, size limits, tables and the fit file. Nothing here knows what a star is."""
