"""git's binary patches: zlib data in base 85, as the whole file or as a delta to the old one."""

import base64
import hashlib
import re
import string
import zlib
from collections.abc import Iterator

LARGEST = 1 << 28
_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()
_BLOCK = re.compile(rb"GIT binary patch\n(literal|delta) \d+\n((?:.+\n)*)")


def blob_id(content: bytes | None, digits: int = 40) -> str:
    """git's name for the content. Repositories that use SHA-256 have 64 digits."""
    if content is None:
        return "0" * digits
    algorithm = hashlib.sha256 if digits == 64 else hashlib.sha1
    return algorithm(b"blob %d\0" % len(content) + content).hexdigest()[:digits]


def encode_binary(content: bytes) -> bytes:
    packed = zlib.compress(content)
    pieces = (packed[at : at + len(_LENGTHS)] for at in range(0, len(packed), len(_LENGTHS)))
    rows = (b"%c%b\n" % (_LENGTHS[len(each) - 1], base64.b85encode(each, True)) for each in pieces)
    return b"GIT binary patch\nliteral %d\n%b\n" % (len(content), b"".join(rows))


def decode_binary(payload: bytes, before: bytes) -> bytes:
    """Raises ValueError if the payload is damaged, or gives more than `LARGEST` bytes."""
    block = _BLOCK.match(payload)
    if not block:
        raise ValueError("it has no data")
    rows = block[2].split()
    packed = b"".join(base64.b85decode(row[1:])[: _LENGTHS.index(row[0]) + 1] for row in rows)
    try:
        inflater = zlib.decompressobj()
        data = inflater.decompress(packed, LARGEST)
        if not inflater.eof:
            raise ValueError("it is cut short or too large")
        return data if block[1] == b"literal" else _apply_delta(iter(data), before)
    except (zlib.error, StopIteration) as error:
        raise ValueError("it is damaged") from error


def _apply_delta(delta: Iterator[int], before: bytes) -> bytes:
    for _size in ("before", "after"):
        while next(delta) & 0x80:
            pass
    after = bytearray()
    for code in delta:
        if code & 0x80:
            fields = bytes([next(delta) if code >> bit & 1 else 0 for bit in range(7)])
            start, size = int.from_bytes(fields[:4], "little"), int.from_bytes(fields[4:], "little")
            after += before[start : start + (size or 0x10000)]
        else:
            after += bytes([next(delta) for _ in range(code)])
        if len(after) > LARGEST:
            raise ValueError("it is too large")
    return bytes(after)
