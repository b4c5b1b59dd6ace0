"""The families of a default run. Each module here lists its own in `FAMILIES`."""

import pkgutil
from importlib import import_module

from ..family import Family


def built_in_families(device: str = "cpu") -> dict[str, Family]:
    modules = [
        import_module(f".{found.name}", __name__) for found in pkgutil.iter_modules(__path__)
    ]
    return {
        family.name: family.on_device(device) for module in modules for family in module.FAMILIES
    }
