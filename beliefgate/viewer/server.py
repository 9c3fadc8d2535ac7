"""The live view's server. It runs in a thread of its own, and only reads what the session's thread gathers.

It listens on loopback. Every request must carry the run's token and name a loopback host, which keeps out other
users and rebound DNS names. The socket that takes faults must also come from the page's own origin.
"""

import asyncio
import contextlib
import re
import secrets
import socket
import threading
import time
from collections.abc import Iterator

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from beliefgate.film import Film
from beliefgate.live import MAX_REQUEST_BYTES, read_fault
from beliefgate.record import Record
from beliefgate.session import Session
from beliefgate.viewer.feed import Feed
from beliefgate.viewer.page import page
from broker.hub import RunError
from netem.inputs import InputError

_REFRESH_SECONDS = 0.25
_FAREWELL_SECONDS = 2.0
_MAX_PAGES = 32
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since it may be forwarded
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY"}


class _Server:
    def __init__(self, session: Session) -> None:
        self._session, self._film = session, Film(session)
        self._record = Record.of(session, self._film)
        self.token = secrets.token_urlsafe(24)
        self.over = threading.Event()
        self._progress = 0, 0  # the step, and the last one that every live agent has reported
        self._looked_at = 0.0
        self._pages = 0
        session.watchers.append(self._watch)

    def _watch(self, session: Session) -> None:
        """In the session's thread. With no page open, only the film's own frames are taken."""
        if self._pages and time.monotonic() - self._looked_at >= _REFRESH_SECONDS:
            session.collect()
            self._film.take()
            self._looked_at = time.monotonic()
            reported = [session.history.reported_steps[agent] for agent in session.health.live()]
            self._progress = session.step, min(reported, default=session.step)

    def conclude(self) -> None:
        session = self._session
        if session.step == session.scenario.steps or session.team.done:
            self._film.conclude()
        self._record.summary.update(session.result_so_far().summary)
        self._progress = session.step, session.step

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        needs_origin = origin is not None or request.path == "/feed"
        if not _LOOPBACK.fullmatch(host) or (needs_origin and origin != f"http://{host}"):
            raise web.HTTPForbidden(text="This request does not come from the run's own page.")
        token = request.query.get("token", "")
        if not (token.isascii() and secrets.compare_digest(token, self.token)):
            raise web.HTTPForbidden(text="Open the whole address that the run printed, with its token.")
        return await handler(request)

    async def _show(self, _: web.Request) -> web.Response:
        return web.Response(text=page(), content_type="text/html", headers=_HEADERS)

    async def _feed(self, request: web.Request) -> web.WebSocketResponse:
        if self._pages >= _MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"{_MAX_PAGES} pages are open already.")
        line = web.WebSocketResponse(
            max_msg_size=MAX_REQUEST_BYTES, compress=False, timeout=_FAREWELL_SECONDS
        )
        await line.prepare(request)
        self._pages += 1
        orders, feed = asyncio.create_task(self._obey(line)), Feed(self._record, "live run")
        try:
            with contextlib.suppress(ConnectionError):
                while not orders.done():
                    last = self.over.is_set()
                    await line.send_bytes(feed.message(*self._progress))
                    if last:
                        break
                    await asyncio.sleep(_REFRESH_SECONDS)
                await line.close()
        finally:
            self._pages -= 1
            orders.cancel()
        return line

    async def _obey(self, line: web.WebSocketResponse) -> None:
        """Each text is the keys of one fault. The answer is empty, or says why it was refused."""
        async for message in line:
            if message.type == WSMsgType.TEXT:
                refusal = await self._land(message.data)
                with contextlib.suppress(ConnectionError):
                    await line.send_str(refusal)

    async def _land(self, text: str) -> str:
        try:
            keys = read_fault(text)
            if "do" not in keys or not keys.keys() <= {"do", "agents", "netem"}:
                return "a fault is a JSON object with do, and perhaps agents and netem"
            # Shielded, because the session sets the result even if the page has gone.
            await asyncio.shield(asyncio.wrap_future(self._session.submit(keys)))
        except (InputError, RunError) as error:
            return str(error)
        return ""

    async def serve(self, listener: socket.socket) -> None:
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get("/", self._show), web.get("/feed", self._feed)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_FAREWELL_SECONDS)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        while not self.over.is_set():
            await asyncio.sleep(_REFRESH_SECONDS)
        until = time.monotonic() + _FAREWELL_SECONDS
        while self._pages and time.monotonic() < until:
            await asyncio.sleep(_REFRESH_SECONDS / 5)
        await runner.cleanup()


@contextlib.contextmanager
def live_view(session: Session) -> Iterator[str]:
    """Serves a session on the wall clock that logs its packets. Yields the page's address."""
    server = _Server(session)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=lambda: asyncio.run(server.serve(listener)), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={server.token}"
            server.conclude()
        finally:
            server.over.set()
            thread.join(4 * _FAREWELL_SECONDS)
