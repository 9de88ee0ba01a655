import socket
import threading
from contextlib import contextmanager

import pytest

PATIENCE = 30


class Site:
    """A real uvicorn on loopback, which serves whichever app a test gives it."""

    def __init__(self, port, client):
        self.port = port
        self.client = client
        self.app = None
        self.failures = []
        self.finished = threading.Semaphore(0)

    async def __call__(self, scope, receive, send):
        app, failures, finished = self.app, self.failures, self.finished
        try:
            await app(scope, receive, send)
        except Exception as error:
            failures.append(error)
            raise
        finally:
            finished.release()

    def serve(self, app):
        self.app, self.failures, self.finished = app, [], threading.Semaphore(0)
        return self.client

    def route(self, endpoint, **settings):
        from starlette.applications import Starlette
        from starlette.routing import Route

        routes = [Route("/", endpoint, methods=["GET", "POST"])]
        return self.serve(Starlette(routes=routes, **settings))

    def outcome(self):
        """Wait for the app to return from one request, and give what it has raised."""
        assert self.finished.acquire(timeout=PATIENCE), "the app is still running"
        return self.failures

    @contextmanager
    def connect(self, request):
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            connection.sendall(request)
            yield connection


@pytest.fixture(scope="module")
def site():
    import httpx
    import uvicorn

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            timeout=PATIENCE,
            trust_env=False,
            headers={"content-type": "application/json"},
            # The server closes a connection after a failure, perhaps as the next request starts.
            limits=httpx.Limits(max_keepalive_connections=0),
        ) as client:
            site = Site(port, client)
            config = uvicorn.Config(
                site, interface="asgi3", lifespan="off", log_config=None, ws="none"
            )
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            yield site
        server.should_exit = True
        thread.join(PATIENCE)
        assert not thread.is_alive(), "a request never ended"
