"""Correlated parameter uncertainty and interval coverage: the helper package of the course."""
