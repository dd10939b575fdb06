"""The detector in torch: its blocks, the whole network, and its loss."""
