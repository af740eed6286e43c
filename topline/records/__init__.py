"""What a farm writes down: tags, weighings, scores and events, from its files to its herd."""
