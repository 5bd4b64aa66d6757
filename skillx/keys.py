"""Short stable keys for runs, cards, lines and files."""

from hashlib import blake2b

# 64 bits: among a million keys, a collision has odds of one in thirty million.
KEY_BYTES = 8


def key_of(*parts: str | bytes) -> str:
    """Return the same 16 hex digits for the same parts, on any machine."""
    data = b"\0".join(part if isinstance(part, bytes) else part.encode(errors="replace") for part in parts)
    return blake2b(data, digest_size=KEY_BYTES).hexdigest()
