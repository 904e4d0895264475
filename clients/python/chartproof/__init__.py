"""Renders and checks Helm charts, through one `chartproof serve` that shares its caches between calls."""

from .client import Client, Error
from .types import Finding, Release, Rendered, Report

__all__ = ["Client", "Error", "Finding", "Release", "Rendered", "Report"]
