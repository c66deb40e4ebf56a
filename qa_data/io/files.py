"""Size-limited file reading, gzip decompression and text decoding."""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

from qa_data.errors import InputError
from qa_data.io.limits import check_file_size

_GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"


def strip_gzip_suffix(path: Path) -> Path:
    """Return the file name of `path` without `.gz`."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


def read_bytes(path: Path) -> bytes:
    """Return the content of `path`, decompressed if it is gzipped."""
    check_file_size(path.stat().st_size)
    with path.open("rb") as file:
        if not file.peek(2).startswith(_GZIP_MAGIC):
            return file.read()
        try:
            with gzip.open(file) as stream:
                # The first pass only measures the size, so an oversized file is rejected in constant memory.
                while stream.read(1 << 20):
                    check_file_size(stream.tell())
                size = stream.tell()
                stream.seek(0)
                return stream.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError("The gzip file is corrupt or truncated. Download or compress it again.") from error


def read_head(path: Path, size: int) -> bytes:
    """Return the first `size` bytes of `read_bytes(path)`, or no bytes if `path` is not a readable regular file."""
    with suppress(OSError, EOFError, zlib.error):
        if path.is_file():  # Reading a pipe would consume it.
            with path.open("rb") as file:
                return (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file).read(size)
    return b""


def starts_as_json(content: bytes) -> bool:
    return content[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"["))


def is_workbook(content: bytes) -> bool:
    if content.startswith(_OLE_MAGIC):
        raise InputError("Excel 97-2003 and encrypted workbooks are unsupported. Save it as .xlsx without a password.")
    return content.startswith(ZIP_MAGIC)


def decode_text(content: bytes) -> tuple[str, tuple[str, ...]]:
    """Decode `content` as UTF-8, UTF-16 or Windows-1252. Return the text, and a notice if it is Windows-1252."""
    # charset-normalizer ranks Windows-1252 above UTF-8 for some short files that are valid UTF-8.
    with suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig"), ()
    from charset_normalizer import from_bytes

    if (match := from_bytes(content, cp_isolation=["utf_16", "cp1252"]).best()) is None:
        raise InputError("The file is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8 (in Excel: CSV UTF-8).")
    notices = ("The file is not UTF-8, and was read as Windows-1252.",) if match.encoding == "cp1252" else ()
    return str(match), notices
