"""The model repository, the two ways to run it, and the segmenter that lives in it."""
