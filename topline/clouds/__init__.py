"""From a point cloud of an animal's side to its landmarks and five dimensions."""
