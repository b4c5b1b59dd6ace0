"""All that predicts: the encoder, the members, their blend, and the saved format.

Saved pyfuncs and bentos carry a copy of this package and of `errors` under another name. So these
use relative imports only, and no library but NumPy and ONNX Runtime.
"""
