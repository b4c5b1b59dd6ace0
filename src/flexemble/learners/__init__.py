"""The kinds of model that can be trained, their features, and how they are written as ONNX."""
