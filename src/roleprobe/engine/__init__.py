"""Reads states and writes replies for token requests, through the cache. It knows no roles."""

# It sets what torch must know before it starts.
import roleprobe.models  # noqa: F401
