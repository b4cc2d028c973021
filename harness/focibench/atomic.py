"""Files that are whole or absent."""

import os
import uuid
from pathlib import Path

from focibench.errors import Refused


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that it is whole or absent, even if the process or the machine dies."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if temporary.exists():
            temporary.unlink()
        raise Refused(
            f"cannot write {path}: {error.strerror}. What is stored is safe, and the same "
            "command resumes once that is mended."
        ) from None
