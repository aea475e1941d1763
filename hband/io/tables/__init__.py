"""Tables as people save them, in and out. Nothing here knows what the columns mean."""
