"""Data sets from openml.org, which keeps each as an ARFF file."""

import gzip
import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from sklearn.datasets import get_data_home

from dtbench.data.read.arff import read_arff
from dtbench.data.read.contents import Contents, Options, quoted
from dtbench.data.read.stream import to_utf8, unpacked
from dtbench.runtime.errors import InputError, notify
from dtbench.runtime.files import write_file

API = "https://www.openml.org/api/v1/json"

_TIMEOUT_SECONDS = 60
_NO_RESULT = 412  # the HTTP status with which OpenML says so


def read_openml(key: str, options: Options) -> Contents:
    """A set by its number or name, with the roles that OpenML gives its columns."""
    if not key:
        raise InputError("give a data set's number or name, as in openml:31")
    try:
        number = int(key) if key.isdecimal() else _number_of(key)
        description = _ask(f"data/{number}")["data_set_description"]
        features = _ask(f"data/features/{number}")["data_features"]["feature"]
        targets = _positions(features, "is_target")
        unused = _positions(features, "is_row_identifier") + _positions(features, "is_ignore")
        title = str(description["name"])
        data = _fetch(description["url"], lambda content: _verified(content, description["md5_checksum"]))
    except HTTPError as error:
        error.close()
        cause = "it has no such data set" if error.code == _NO_RESULT else error
        raise InputError(f"it could not be fetched from openml.org: {cause}") from None
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(f"it could not be fetched from openml.org: {' '.join(str(error).split())}") from None
    except (LookupError, TypeError):
        raise InputError("openml.org's description of it is incomplete") from None
    if description.get("status", "active") != "active":
        notify(f"OpenML lists {quoted(title)} as {quoted(description['status'])}: the set may have known faults")

    contents = read_arff(to_utf8(data, options.encoding), options)
    names = dict(enumerate(contents.columns))
    contents.target = names.get(targets[0]) if targets else None
    # Further targets would give the first away.
    contents.aside = [name for at, name in names.items() if at in targets + unused and name != contents.target]
    contents.remarks = [title]
    return contents


def _number_of(name: str) -> int:
    """The oldest active version, which stays the same as others are added."""
    versions = _ask(f"data/list/data_name/{quote(name.lower(), safe='')}/limit/2/status/active/")["data"]["dataset"]
    number = int(versions[0]["did"])
    if len(versions) > 1:
        notify(f"OpenML has several versions of {quoted(name)}; this is the oldest, openml:{number}")
    return number


def _positions(features: list[dict[str, str]], role: str) -> list[int]:
    return [int(feature["index"]) for feature in features if feature[role] == "true"]


def _ask(query: str) -> Any:
    return _fetch(f"{API}/{query}", json.loads)


def _verified(content: bytes, md5: str) -> bytes:
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
        raise InputError("the file does not match its checksum")
    return content


def _fetch(url: str, parse: Callable[[bytes], Any]) -> Any:
    """A response, parsed. What parses is kept where scikit-learn keeps it, so that either finds the other's copy."""
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or ".." in address.path.replace("\\", "/").split("/"):
        raise InputError(f"{quoted(url)} is not the address of a data set")
    place = Path("openml", "openml.org", f"{address.path.lstrip('/')}.gz")
    with suppress(OSError, ValueError):
        return parse(unpacked((get_data_home() / place).read_bytes()))
    with urlopen(Request(url, headers={"Accept-Encoding": "gzip"}), timeout=_TIMEOUT_SECONDS) as response:
        content = unpacked(response.read())
    result = parse(content)
    with suppress(OSError):  # a home that is read-only only means fetching again
        write_file(get_data_home() / place, gzip.compress(content, compresslevel=1))
    return result
