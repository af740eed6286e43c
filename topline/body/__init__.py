"""From masked depth to metres: the floor, the back, and the traits measured on it."""
