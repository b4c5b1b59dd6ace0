"""A reference to a model, pinned to one version."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ResolvedModel:
    name: str
    version: int | None  # None outside the registry.
    uri: str  # Names these files, and no others, whatever becomes of an alias.
    # Where an alias or stage was asked for, its URI. Resolving that again may give another version.
    alias_uri: str | None = None
    # Tells the version from a namesake: a deleted name's numbers start again from 1.
    created_ms: int | None = None
