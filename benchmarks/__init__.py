"""Speed and memory, measured beside other tools. `make bench` runs it all."""
