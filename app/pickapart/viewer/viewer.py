"""The page's routes. They only read, and each handler runs in one of the server's threads."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

import msgspec
import numpy as np
from prometheus_client import CollectorRegistry
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pickapart.config.recipe import Recipe
from pickapart.config.service import Config
from pickapart.images.files import KEPT_FOLDER
from pickapart.images.saved import encode_picture
from pickapart.recording.store import read_result
from pickapart.records.errors import PickapartError
from pickapart.records.picture import Picture
from pickapart.records.result import Result
from pickapart.records.status import STAGES, Overview
from pickapart.viewer.guard import Guard
from pickapart.viewer.keeper import Keeper
from pickapart.viewer.latest import LatestFrame, Snapshot
from pickapart.viewer.outlines import NO_OUTLINES, ModelOutlines
from pickapart.viewer.pictures import png
from pickapart.viewer.shelf import Card, Shelf
from pickapart.viewer.status import Report, report_feeds, report_kept
from pickapart.viewer.view import download_name

CORE_SHARE = 0.02
"""The most of one core that the live pictures of all feeds may take, however many pages are open."""

LatestPixels = Callable[[str, tuple[str, int] | None], tuple[str, int, np.ndarray] | None]
"""The run, sequence and pixels of a feed's newest frame, unless it has the given run and sequence."""


class Viewer:
    """Serves the feeds that have a recipe. `app` is the ASGI application, and `see` the recorder's observer."""

    def __init__(
        self,
        config: Config,
        recipes: dict[str, Recipe],
        overview: Callable[[], Overview],
        latest_pixels: LatestPixels,
        registry: CollectorRegistry,
    ) -> None:
        self._config, self._overview, self._latest_pixels, self._registry = config, overview, latest_pixels, registry
        self._latest: dict[str, LatestFrame] = {}
        self._keepers: dict[str, Keeper] = {}
        self._outlines: dict[str, ModelOutlines] = {}
        for name, recipe in recipes.items():
            digest = recipe.digest()
            shelf = Shelf(config.folder_of(name) / KEPT_FOLDER, int(config.page.keep_mb * 1e6 / len(config.feeds)))
            self._keepers[name] = Keeper(name, config.feeds[name], digest, shelf, config.page.low_confidence)
            self._latest[name] = LatestFrame(partial(self._fetch_latest, name), digest, CORE_SHARE / len(recipes))
            self._outlines[digest] = ModelOutlines(recipe)
        routes = [
            Route("/status", self._status),
            Route("/latest", self._latest_view),
            Route("/outlines", lambda request: self._model_outlines(request.query_params.get("recipe", ""))),
            Route("/frames/{id}/view.json", self._kept_view),
            Route("/frames/{id}/thumbnail.jpg", self._thumbnail),
            Route("/frames/{id}/picture.png", self._picture),
            Route("/frames/{id}/original", self._original),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        app = Starlette(routes=routes, exception_handlers={FileNotFoundError: _gone, PickapartError: _gone})
        self.app = Guard(app, (config.host, *config.page.host_names))

    def see(self, result: Result, fetch: Callable[[], np.ndarray | None]) -> None:
        if keeper := self._keepers.get(result.feed or ""):
            keeper.see(result, fetch)

    def close(self) -> None:
        for keeper in self._keepers.values():
            keeper.close()

    def _fetch_latest(self, feed: str, unless: tuple[str, int] | None) -> tuple[Result, np.ndarray] | None:
        if (latest := self._latest_pixels(feed, unless)) is None:
            return None
        run, sequence, pixels = latest
        result = read_result(self._config.folder_of(feed), run, sequence)
        return (result, pixels) if result else None

    def _status(self, _: Request) -> Response:
        overview = self._overview()
        report = Report(
            problem=overview.problem,
            low_confidence=self._config.page.low_confidence,
            feeds=report_feeds(self._latest, overview, self._registry),
            pools=[(stage, overview.workers.get(stage, 0), overview.depths.get(stage, 0)) for stage in STAGES],
            kept=report_kept(self._keepers.values()),
        )
        return _json(msgspec.json.encode(report))

    def _latest_view(self, request: Request) -> Response:
        if (latest := self._latest.get(request.query_params.get("feed", ""))) is None:
            raise HTTPException(404)
        snapshot = latest.snapshot()
        if snapshot is None or snapshot.id == request.query_params.get("after"):
            return Response(status_code=204)
        return _json(snapshot.json)

    def _model_outlines(self, digest: str) -> Response:
        return _json(self._outlines[digest].json() if digest in self._outlines else NO_OUTLINES)

    def _kept_view(self, request: Request) -> Response:
        shelf, card = self._kept(request)
        return _json(msgspec.json.encode(shelf.view(card)))

    def _thumbnail(self, request: Request) -> Response:
        shelf, card = self._kept(request)
        return Response(shelf.view(card).preview, media_type="image/jpeg")

    def _picture(self, request: Request) -> Response:
        if snapshot := self._held(request):
            return Response(png(snapshot.pixels), media_type="image/png")
        shelf, card = self._kept(request)
        return Response(png(shelf.pixels(card)), media_type="image/png")

    def _original(self, request: Request) -> Response:
        if snapshot := self._held(request):
            return _download(encode_picture(Picture(snapshot.result, snapshot.pixels)), download_name(snapshot.result))
        shelf, card = self._kept(request)
        return _download(shelf.original(card), card.file_name or "")

    def _held(self, request: Request) -> Snapshot | None:
        return next(filter(None, (latest.hold(request.path_params["id"]) for latest in self._latest.values())), None)

    def _kept(self, request: Request) -> tuple[Shelf, Card]:
        id = request.path_params["id"]
        keeper = self._keepers.get(id.partition("-")[2])
        if keeper is None or (card := keeper.shelf.card(id)) is None:
            raise FileNotFoundError
        return keeper.shelf, card


def _json(body: bytes) -> Response:
    return Response(body, media_type="application/json")


def _download(body: bytes, name: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(body, media_type="application/octet-stream", headers={"Content-Disposition": disposition})


def _gone(_: Request, __: Exception) -> Response:
    return PlainTextResponse("This frame is no longer held.\n", 404)
