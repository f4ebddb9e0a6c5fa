"""The web server for packages and charts."""

import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from .layout import GATEWAY


class Server(ThreadingHTTPServer):
    request_queue_size = 256


class Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        """It is the proxy too, and the only way to a name that does not resolve."""
        return super().translate_path(urlsplit(path).path)

    def copyfile(self, source, outputfile):
        self.connection.sendfile(source)


if __name__ == "__main__":
    Server((GATEWAY, 8080), partial(Handler, directory=sys.argv[1])).serve_forever()
