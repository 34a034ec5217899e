"""The pictures behind bags: their contract, tiles, slide files and DINOv2 tokens."""
