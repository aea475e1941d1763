"""How well hband does: on held-out stars, and beside the paper."""
