"""What the pretrained networks share: downloading their weights, and running them."""
