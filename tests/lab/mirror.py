"""The web server for packages and charts."""

import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from .layout import GATEWAY


class Server(ThreadingHTTPServer):
    request_queue_size = 256


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        self.connection.sendfile(source)


if __name__ == "__main__":
    Server((GATEWAY, 8080), partial(Handler, directory=sys.argv[1])).serve_forever()
