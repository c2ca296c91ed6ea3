"""Forests with scikit-learn's parameters, their quantiles, and out-of-bag importances."""
