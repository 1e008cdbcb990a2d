"""The HTML templates of the reports, in which users' text stays text."""

import base64

import jinja2


def templates_of(package: str) -> jinja2.Environment:
    """Those that lie in a package's folder. They have the filter `base64`, for pictures."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment
