"""Download a file from the first mirror that gives it whole."""

import gzip
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from lithier.errors import LithierError
from lithier.files import atomic
from lithier.formats.streams import BROKEN_ARCHIVE

_TIMEOUT_SECONDS = 15


def download(urls: Sequence[str], path: Path, check: Callable[[Path], None]) -> None:
    """Nothing takes the name `path` until `check` has passed it."""
    import pooch  # slow to import
    from requests import HTTPError, RequestException
    from tqdm import tqdm

    failures = []
    for url in urls:
        bar = tqdm(
            desc=path.name, unit="B", unit_scale=True, total=1, leave=False, disable=not sys.stderr.isatty()
        )
        # As it is stored, so that the size on the bar is the size that arrives.
        fetch = pooch.HTTPDownloader(
            not bar.disable and bar,
            1 << 16,
            timeout=_TIMEOUT_SECONDS,
            headers={"Accept-Encoding": "identity"},
        )
        try:
            with bar, atomic(path) as scratch:
                fetch(url, str(scratch), None)
                if path.suffix == ".gz":
                    _pack_again(scratch)
                check(scratch)
            return
        except HTTPError as error:
            failures.append(f"{url}: {error.response.status_code} {error.response.reason}")
        except RequestException as error:
            failures.append(f"{url}: {type(error).__name__}")
        except (LithierError, *BROKEN_ARCHIVE) as error:
            failures.append(f"{url}: {error}")
    raise LithierError("The download failed:" + "".join(f"\n  {failure}" for failure in failures))


def _pack_again(path: Path) -> None:
    """Some servers call a .gz file's own compression its Content-Encoding, and it is unpacked on the way."""
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        path.write_bytes(gzip.compress(content, compresslevel=6))
