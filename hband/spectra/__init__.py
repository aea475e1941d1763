"""From a spectrum file to equivalent widths: read, shift to rest, smooth, measure."""
