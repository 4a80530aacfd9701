"""From scores to bounded likelihood ratios, and their verbal scale."""
