"""EW catalogs: recognise columns, check values, join labels, select stars."""
