"""The agent by the lane: cameras and tag readers in, clips with receipts out."""
