"""A small site to try linkgraph on."""
