"""Predictions for other programs: the HTTP service, bentos, and whole files.

A bento carries the modules in `bento.RUNTIME` under another package name. So those use relative
imports only, and nothing of flexemble but each other, `runtime` and `errors`.
"""
