"""Writing fitted learners as ONNX graphs."""
