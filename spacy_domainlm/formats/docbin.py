"""Write one DocBin from many, without holding them in memory as `DocBin.merge` does."""

import struct
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import srsly
from spacy.tokens import DocBin

from ..errors import DomainLMError
from ..files import replacing

MAX_CHARACTERS = 60_000_000  # a field holds 2 GB, which is about 20 million tokens
_BYTES, _LIST = b"\xc6", b"\xdd"  # MessagePack's marks for these, before a 32-bit length


def write_docbin(path: Path, parts: Iterable[bytes]) -> None:
    """The parts are DocBins with user data. Each of their fields is bytes or a list, and so can be strung together."""
    empty = _fields(DocBin(store_user_data=True).to_bytes())
    fixed = {name: empty.pop(name) for name in ("version", "attrs")}
    sizes = Counter[str]()
    with replacing(path) as new, ExitStack() as stack:
        spools = {name: stack.enter_context(tempfile.TemporaryFile(dir=new.parent)) for name in empty}
        for fields in map(_fields, parts):
            for name, spool in spools.items():
                value = fields[name]
                sizes[name] += len(value)
                spool.write(value if isinstance(value, bytes) else b"".join(map(srsly.msgpack_dumps, value)))
        if max(sizes.values(), default=0) >= 2**31:
            raise DomainLMError("A DocBin holds about 20 million tokens: split the input, or write another format.")
        file, packer = stack.enter_context(new.open("wb")), zlib.compressobj()
        file.write(packer.compress(bytes([0x80 + len(fixed) + len(spools)]) + srsly.msgpack_dumps(fixed)[1:]))
        for name, spool in spools.items():
            mark = _BYTES if isinstance(empty[name], bytes) else _LIST
            file.write(packer.compress(srsly.msgpack_dumps(name) + mark + struct.pack(">I", sizes[name])))
            spool.seek(0)
            file.writelines(map(packer.compress, iter(partial(spool.read, 2**20), b"")))
        file.write(packer.flush())


def _fields(docbin: bytes) -> Any:
    return srsly.msgpack_loads(zlib.decompress(docbin))
