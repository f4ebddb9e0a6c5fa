"""The kubelet's device plugin API, v1beta1. Its few messages are all strings and submessages, packed here."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

SOCKETS = Path("/var/lib/kubelet/device-plugins")


def field(number, value):
    data = value.encode() if isinstance(value, str) else value
    size, length = len(data), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + data


def values(message):
    position = 0
    while position < len(message):
        position, size, shift = position + 1, 0, 0
        while True:
            byte = message[position]
            position, size, shift = position + 1, size | (byte & 127) << shift, shift + 7
            if byte < 128:
                break
        yield message[position : position + size]
        position += size


def device_spec(path):
    return field(3, field(1, path) + field(2, path) + field(3, "rw"))


def offer(resource, devices, allocate):
    """`allocate` turns the ids that a container was given into its ContainerAllocateResponse."""

    def watch(_request, context):
        yield b"".join(field(1, field(1, device) + field(2, "Healthy")) for device in devices)
        while context.is_active():
            time.sleep(5)

    def answer(request, _context):
        return b"".join(field(1, allocate([name.decode() for name in values(one)])) for one in values(request))

    methods = {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda _request, _context: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(answer),
    }
    socket = SOCKETS / f"{resource.replace('/', '-')}.sock"
    socket.unlink(missing_ok=True)
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)])
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    channel = grpc.insecure_channel(f"unix:{SOCKETS}/kubelet.sock", [("grpc.default_authority", "localhost")])
    request = field(1, "v1beta1") + field(2, socket.name) + field(3, resource)
    channel.unary_unary("/v1beta1.Registration/Register")(request, wait_for_ready=True)

    def leave_with_the_kubelet(_keep_alive):
        while socket.exists():
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=leave_with_the_kubelet, args=(server,)).start()


def serve():
    threading.Event().wait()
