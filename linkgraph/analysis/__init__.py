"""Questions answered from the stored crawl, all through one graph."""
