"""What a folder holds, to compare the work of two tools."""

import hashlib
from pathlib import Path


def file_entry(mode: int, digest: str) -> str:
    return f"file {mode:o} {digest}"


def snapshot(root: Path) -> dict[str, str]:
    def entry(path: Path) -> str:
        mode = path.lstat().st_mode & 0o7777
        if path.is_symlink():
            return f"link {path.readlink()}"
        if path.is_dir():
            return f"directory {mode:o}"
        with path.open("rb") as file:
            return file_entry(mode, hashlib.file_digest(file, "sha256").hexdigest())

    return {str(path.relative_to(root)): entry(path) for path in root.rglob("*")}
