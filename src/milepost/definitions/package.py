"""A toolbox as it is sent, YAML or a zip, to the text of its files. Nothing is ever written to disk."""

import stat
import zlib
from io import BytesIO
from pathlib import PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from milepost.definitions.names import quoted
from milepost.definitions.problems import invalid_definition
from milepost.errors import TooLarge
from milepost.limits import Limits

_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_DIRECTORY_ENTRY = b"PK\x01\x02"
_ENCRYPTED = 0x1


def unpack(body: bytes, file_name: str, limits: Limits) -> dict[str, str]:
    if not body.startswith(_ZIP_STARTS):
        check_yaml_size(len(body), limits)
        return {file_name: _decode(body, file_name)}
    # Counted in the bytes, since ZipFile would first spend seconds on listing a million entries.
    if body.count(_DIRECTORY_ENTRY) > limits.max_zip_entries:
        raise TooLarge(
            f"{file_name}: the zip has more entries than {limits.describe('max_zip_entries')}. Leave some out."
        )
    try:
        with ZipFile(BytesIO(body)) as archive:
            return _yaml_files(archive, file_name, limits)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError) as error:
        raise invalid_definition(f"{file_name}: the zip is damaged ({error}). Make it again.") from None


def check_yaml_size(size: int, limits: Limits) -> None:
    if size > limits.max_yaml_bytes:
        raise TooLarge(
            f"The toolbox has {size:,} bytes of YAML, more than {limits.describe('max_yaml_bytes')}. Split it."
        )


def _yaml_files(archive: ZipFile, file_name: str, limits: Limits) -> dict[str, str]:
    if sum(entry.file_size for entry in archive.infolist()) > limits.max_zip_bytes:
        raise TooLarge(
            f"{file_name}: the zip unpacks to more bytes than {limits.describe('max_zip_bytes')}. Leave some out."
        )
    chosen: dict[str, ZipInfo] = {}
    for entry in archive.infolist():
        if fault := "is there twice. Keep one." if entry.filename in chosen else _entry_fault(entry):
            raise invalid_definition(f"{file_name}: the entry {quoted(entry.filename)} {fault}")
        if _is_definition(entry):
            chosen[entry.filename] = entry
    if not chosen:
        raise invalid_definition(f"{file_name}: there is no .yaml or .yml file in it. Add the toolbox's definitions.")
    check_yaml_size(sum(entry.file_size for entry in chosen.values()), limits)
    files = {}
    for name, entry in sorted(chosen.items()):
        with archive.open(entry) as member:
            # With a size, an entry that understates its own fails its checksum without being inflated whole.
            files[name] = _decode(member.read(entry.file_size + 1), name)
    return files


def _entry_fault(entry: ZipInfo) -> str | None:
    path = PureWindowsPath(entry.filename)  # takes both kinds of slash, and drive letters
    if path.anchor or ".." in path.parts:
        return 'leads out of the toolbox. Use relative paths without "..".'
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a link. Put the file itself in the zip."
    if entry.flag_bits & _ENCRYPTED:
        return "is encrypted. Make the zip without a password."
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        return "is compressed in a way that is not supported. Use deflate."
    return None


def _is_definition(entry: ZipInfo) -> bool:
    path = PureWindowsPath(entry.filename)
    hidden = any(part.startswith(".") for part in path.parts)
    return path.suffix.lower() in (".yaml", ".yml") and not hidden and not entry.is_dir()


def _decode(content: bytes, file_name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise invalid_definition(f"{file_name}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None
