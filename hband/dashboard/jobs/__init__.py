"""Work that runs beside the pages, in other processes."""
