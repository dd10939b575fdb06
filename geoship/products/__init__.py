"""Readers that describe each kind of product as a `Scene`, and read its pixels."""
