"""Comparisons of models: folds, the runner, statistics and reports."""
