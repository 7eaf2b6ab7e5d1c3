"""ONNX: exporting our networks, and playing models from any framework."""
