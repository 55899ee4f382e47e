"""A browser's way to the real server, which a test can cut."""


class Sockets:
    """Relays the page's WebSockets, and notes what passes."""

    def __init__(self, page):
        self.urls, self._open, self._is_down = [], [], False
        page.route_web_socket("**/ws/**", self._relay)

    def _relay(self, socket):
        if self._is_down:
            socket.close(code=1013)
            return
        self.urls.append(socket.url)
        self._open += [socket, socket.connect_to_server()]

    def cut(self):
        self._is_down = True
        while self._open:
            self._open.pop().close(code=4000)

    def mend(self):
        self._is_down = False
