"""What changed between two crawls. `report.py` puts the parts together."""
