"""A ProxyCommand that delays each direction by half a round trip: delay.py MILLISECONDS HOST PORT."""

import os
import queue
import socket
import sys
import threading
import time


def relay(source, sink):
    packets = queue.SimpleQueue()

    def read():
        while data := os.read(source, 1 << 16):
            packets.put((time.monotonic() + int(sys.argv[1]) / 2000, data))
        packets.put((0, b""))

    threading.Thread(target=read, daemon=True).start()
    with os.fdopen(sink, "wb", closefd=False) as output:
        while (packet := packets.get())[1]:
            time.sleep(max(0, packet[0] - time.monotonic()))
            output.write(packet[1])
            output.flush()


connection = socket.create_connection((sys.argv[2], int(sys.argv[3])))
connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
threading.Thread(target=relay, args=(0, connection.fileno()), daemon=True).start()
relay(connection.fileno(), 1)
