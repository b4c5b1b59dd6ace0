"""Writing fitted learners as ONNX graphs, and checking them against their libraries."""
