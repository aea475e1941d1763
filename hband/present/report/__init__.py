"""The whole analysis of a catalog, as files."""
