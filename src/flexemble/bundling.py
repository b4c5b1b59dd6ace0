"""Copy the prediction code into a saved model, so that it runs without flexemble."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

_PACKAGE = Path(__file__).parent
_RUNTIME = ("errors.py", "runtime")


def copy_runtime(folder: str | Path, extra: Iterable[str] = ()) -> str:
    """Write the runtime, and `extra` files or folders of this package, as a package in `folder`.

    Returns the package's name. That is a hash of its contents, so a process can hold models from
    different releases, and flexemble itself, without one's code standing in for another's.
    """
    sources: dict[Path, bytes] = {}
    for part in (*_RUNTIME, *extra):
        path = _PACKAGE / part
        for file in path.rglob("*.py") if path.is_dir() else [path]:
            sources[file.relative_to(_PACKAGE)] = file.read_bytes()
    for relative in list(sources):
        for parent in relative.parents:
            sources.setdefault(parent / "__init__.py", b"")

    digest = sha256()
    for relative, content in sorted(sources.items()):
        digest.update(relative.as_posix().encode() + sha256(content).digest())
    name = f"flexemble_runtime_{digest.hexdigest()[:12]}"
    for relative, content in sources.items():
        copy = Path(folder, name, relative)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    return name
