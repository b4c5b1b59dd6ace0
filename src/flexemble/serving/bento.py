"""Pack one version of a model, and only the code that predicts with it, into a bento."""

import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import bentoml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .. import tracking
from ..bundling import copy_runtime
from ..errors import UserError
from ..runtime.model import Model
from .follower import fetch

RUNTIME = tuple(
    f"serving/{module}.py"
    for module in (
        "__init__",
        "access",
        "app",
        "connections",
        "control",
        "handover",
        "lanes",
        "limits",
        "metrics",
        "openapi",
        "payloads",
        "release",
        "replies",
        "service",
        "supervisor",
    )
)
_LIBRARIES = ("bentoml", "httptools", "numpy", "onnxruntime", "orjson", "tzdata")
_UVLOOP = "uvloop>=0.21; sys_platform != 'win32'"

_ENTRY = '''\
"""The entry file of a bento made by `flexemble build`."""

from pathlib import Path

from {package}.serving.handover import SavedModel
from {package}.serving.service import create_service

model = SavedModel(str(Path(__file__).resolve().parent / "model"), {name!r}, {version!r})
service = create_service(
    model.publish, name={bento!r}, envs=[{{"name": "BENTOML_DO_NOT_TRACK", "value": "true"}}]
)
'''
_README = """\
# {bento}

A flexemble model. Start it with `bentoml serve {bento}`. The page at `/` shows its columns.
On any address but loopback, set `FLEXEMBLE_TOKEN`, which clients send as a bearer token.
"""


def build(reference: str, name: str | None = None) -> bentoml.Bento:
    """Build in BentoML's store, from a folder of our own: it would copy all of the user's."""
    resolved = tracking.resolve(reference)
    bento = _bento_name(resolved.name)
    if name is not None and (bento := _bento_name(name)) != name:
        raise UserError(f"A bento cannot be named {name!r}. Try {bento!r}.")
    with tempfile.TemporaryDirectory(prefix="flexemble-build-") as scratch:
        context = Path(scratch, "context")
        download = Path(scratch, "download")
        download.mkdir()
        # Saved afresh, which leaves behind whatever else shares the model's folder.
        Model.load(fetch(resolved, download).folder).save(context / "model")
        package = copy_runtime(context, extra=RUNTIME)
        entry = _ENTRY.format(
            package=package, name=resolved.name, version=resolved.version, bento=bento
        )
        (context / "service.py").write_text(entry, encoding="utf-8")
        sys.modules.pop("service", None)  # BentoML imports it, and would reuse an earlier build's.
        version = {} if resolved.version is None else {"model_version": str(resolved.version)}
        return bentoml.bentos.build(
            "service:service",
            name=bento,
            build_ctx=str(context),
            include=["*.py", "model/"],
            labels=version,
            description=_README.format(bento=bento),
            python={"packages": [*_pinned(_LIBRARIES), _UVLOOP], "lock_packages": False},
        )


def _bento_name(name: str) -> str:
    return re.sub(r"[^a-z0-9._-]+", "_", name.lower())[:63].strip("._-") or "model"


def _pinned(libraries: tuple[str, ...]) -> list[str]:
    """These and all they need, as installed here: versions that have just predicted together."""
    versions: dict[str, str] = {}
    waiting = list(libraries)
    while waiting:
        library = canonicalize_name(waiting.pop())
        if library not in versions:
            versions[library] = metadata.version(library).partition("+")[0]
            needs = map(Requirement, metadata.requires(library) or ())
            # One that depends on the platform is left to the installer, which may be on another.
            waiting += [need.name for need in needs if need.marker is None]
    return [f"{library}=={version}" for library, version in sorted(versions.items())]
