"""From noisy passes to what a farm acts on: trends, targets and alerts."""
