"""Measuring whether intervals cover the truth over repeated trials. Nothing here knows any PK."""
