"""The pictures behind bags: their contract, tiles, whole-slide files and DINOv2 tokens."""
