"""A toolbox on disk as the request that deploys it. The server does all the checking."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from milepost.client.errors import ClientError

_SEARCHED_BYTES = 16 << 20


class Upload(NamedTuple):
    name: str
    file_name: str
    body: bytes
    content_type: str


def read_upload(path: Path) -> Upload:
    """The toolbox's name is its `toolbox:`, else that of the file or folder."""
    try:
        body = _zip_folder(path) if path.is_dir() else path.read_bytes()
    except OSError as error:
        raise ClientError(f"{error.filename}: {error.strerror}. Give a YAML file, a folder or a .tbox zip.") from None
    path = Path(os.path.normpath(path.absolute()))
    zipped = is_zipfile(io.BytesIO(body))
    name = path.name if path.is_dir() else path.stem
    with suppress(Exception):  # whatever is wrong with the files, the server says it better, with file and line
        name = next(name for text in (_zipped_texts(body) if zipped else [body]) for name in _declared_names(text))
    return Upload(name, path.name, body, "application/zip" if zipped else "application/yaml")


def _is_definition(path: PurePath) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") and not any(part.startswith(".") for part in path.parts)


def _zip_folder(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        # A subfolder that cannot be read must fail: without its files, the deploy would remove what they define.
        for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for file in (Path(parent, name) for name in files):
                if _is_definition(relative := file.relative_to(folder)):
                    archive.writestr(relative.as_posix(), file.read_bytes())
    return buffer.getvalue()


def _raise(error: OSError) -> None:
    raise error


def _zipped_texts(body: bytes) -> Iterator[bytes]:
    left = _SEARCHED_BYTES
    with ZipFile(io.BytesIO(body)) as archive:
        for name in sorted(archive.namelist()):
            if _is_definition(PurePath(name)):
                with archive.open(name) as member:
                    yield (text := member.read(left))
                left -= len(text)


def _declared_names(text: bytes) -> Iterator[str]:
    """From the parser's events, so that the search stops at the name and no alias is expanded."""
    from ruamel.yaml import YAML, events

    if b"toolbox" not in text:
        return
    depth, count, key = 0, 0, None
    for event in YAML(typ="safe", pure=True).parse(text):
        if depth == 1 and isinstance(event, events.NodeEvent):
            value = getattr(event, "value", None)
            if count % 2 and key == "toolbox" and value and "/" not in value and value.strip(". "):
                yield value
            count, key = count + 1, value
        depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
