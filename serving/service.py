"""The entry file for BentoML's own commands. See docs/serving.md.

FLEXEMBLE_MODEL=houses bentoml serve serving/service.py
"""

from flexemble.serving.entry import service

__all__ = ["service"]
