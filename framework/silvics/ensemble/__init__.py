"""Pool, then evidence, then selection, then combination."""
