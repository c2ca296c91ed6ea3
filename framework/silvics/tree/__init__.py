"""One tree: split search, the grower, the flat tree, and sending rows down it."""
