"""What users call: the two classifiers, and the functions that take a fitted one."""
