"""--render: pages as a browser shows them. Start at `Renderer.fetch` in renderer.py."""
