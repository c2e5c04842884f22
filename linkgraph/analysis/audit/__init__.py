"""What is wrong with a crawled site. `report.py` puts the checks together."""
