"""Speed and accuracy figures, each beside a baseline from the same run."""
