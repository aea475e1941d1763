"""The Learn page: what its lessons compute, plot and say."""
