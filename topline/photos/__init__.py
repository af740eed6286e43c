"""Weight from colour: finding the animal in a picture, and the image models that weigh it."""
