"""Prints every route of the server, with its methods. Run as a program."""

import json
import re

import django
from django.urls import URLResolver, get_resolver


def routes(patterns, prefix="/"):
    for pattern in patterns:
        path = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, path)
        elif pattern.callback.__name__ == "dashboard":
            yield "GET /"
        elif pattern.callback.__name__ not in ("no_such_route", "_refuse"):
            view = getattr(pattern.callback, "view_class", None)
            methods = set(view()._allowed_methods()) - {"OPTIONS"} if view else {"GET"}
            yield from (f"{method} {path.removeprefix('/api/v1/')}" for method in methods)


if __name__ == "__main__":
    django.setup()
    from workflows_app.api.asgi import SOCKETS

    sockets = [route.replace("GET", "SOCKET") for route in routes(SOCKETS)]
    print(json.dumps([*routes(get_resolver().url_patterns), *sockets]))
