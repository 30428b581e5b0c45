"""Where data sets live on disk, and how they get there."""

import gzip
import hashlib
import http.client
import os
import tempfile
import urllib.request
import zlib
from collections.abc import Sequence
from pathlib import Path


def data_folder(data_home: str | os.PathLike[str] | None, name: str) -> Path:
    """The folder of one data set."""
    home = data_home or os.environ.get("SKLEARN_LVBO_DATA") or "~/sklearn_lvbo_data"
    return Path(home).expanduser() / name


def _verified(raw: bytes, name: str, sha256: str) -> bytes | None:
    # Distributions recompress archives, so the checksum is of the content.
    try:
        content = gzip.decompress(raw) if name.endswith(".gz") else raw
    except (OSError, EOFError, zlib.error):
        return None
    return content if hashlib.sha256(content).hexdigest() == sha256 else None


def fetch_file(
    name: str, sha256: str, folders: Sequence[Path], url: str, download_if_missing: bool
) -> bytes:
    """The verified content of a file in one of the folders, downloaded to the first if absent."""
    for folder in folders:
        if (folder / name).is_file():
            content = _verified((folder / name).read_bytes(), name, sha256)
            if content is None:
                raise OSError(f"{folder / name} has the wrong checksum. Delete it and fetch again.")
            return content

    path = folders[0] / name
    if not download_if_missing:
        raise OSError(f"{path} is missing, and download_if_missing is False.")
    try:
        with urllib.request.urlopen(f"{url}/{name}", timeout=60) as response:
            raw = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise OSError(
            f"Could not download {url}/{name} ({error}). If you are offline, copy the file to "
            f"{path}, or point data_home or SKLEARN_LVBO_DATA to where you keep it."
        ) from error
    content = _verified(raw, name, sha256)
    if content is None:
        raise OSError(f"{url}/{name} arrived with the wrong checksum and was not saved.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, name).write_bytes(raw)
        os.replace(Path(scratch, name), path)
    return content
