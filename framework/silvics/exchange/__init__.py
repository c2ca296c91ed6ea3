"""Models in and out: scikit-learn, model files, ONNX, text and drawings."""
