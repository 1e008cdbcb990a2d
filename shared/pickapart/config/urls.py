"""The URL of a camera or a broker, whose password must never be shown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from pickapart.records.errors import UsageError

_URL = re.compile(
    r"(?P<scheme>[a-z]+)://(?:(?P<user>[^:/]*?)(?::(?P<password>.*))?@)?"
    r"(?P<host>\[[0-9a-f:.]+\]|[\w-]{1,63}(?:\.[\w-]{1,63})*\.?)(?::(?P<port>\d{1,5}))?(?P<rest>[/?][^@\s]*)?",
    re.IGNORECASE,
)
# Some cameras take their password in the path, as in /user=admin&password=secret&channel=1.
_FROM_A_SETTING = re.compile(r"[?#].*|(?<=/)[^/?#]*=.*")


@dataclass(frozen=True)
class Address:
    """As text, it has no user, password or query."""

    scheme: str
    host: str
    port: int
    user: str = ""
    password: str = field(default="", repr=False)
    rest: str = field(default="", repr=False)
    """The path and the query."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self._place}{_FROM_A_SETTING.sub('', self.rest)}"

    def with_secrets(self) -> str:
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.user or self.password else ""
        return f"{self.scheme}://{login}{self._place}{self.rest}"

    @property
    def _place(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(url: str, ports: Mapping[str, int]) -> Address:
    """`ports` has each allowed scheme's usual port. A password may be percent-encoded, or hold / ? # and @ as is."""
    match = _URL.fullmatch(url.strip())
    scheme = match["scheme"].lower() if match else ""
    if not match or scheme not in ports or not 0 < int(match["port"] or 1) < 2**16:
        raise UsageError(f"the URL must look like {next(iter(ports))}://HOST:PORT, with USER:PASSWORD@ before the host")
    user, password, rest = unquote(match["user"] or ""), unquote(match["password"] or ""), match["rest"] or ""
    return Address(scheme, match["host"].strip("[]"), int(match["port"] or ports[scheme]), user, password, rest)


def without_secrets(source: str) -> str:
    """Any source that is no path, with no user, password or query."""
    scheme, separator, rest = source.strip().partition("://")
    return _FROM_A_SETTING.sub("", f"{scheme}{separator}{rest.rpartition('@')[2]}")
