"""kube-vip in ARP mode: whoever holds the Lease, through its own API server, holds the address."""

import base64
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

ENV = dict(os.environ)
ADDRESS, LINK, ME = (ENV[name] for name in ("address", "vip_interface", "vip_nodename"))
LEASES = f"https://kubernetes:{ENV['port']}/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
NAME = "plndr-cp-lock"
if sys.argv[1:] != ["manager"] or {ENV[name] for name in ("cp_enable", "vip_arp", "vip_leaderelection")} != {"true"}:
    sys.exit("no features are enabled")

config = Path("/etc/kubernetes/admin.conf").read_text()
authority, *pair = (base64.b64decode(text).decode() for text in re.findall(r"-data: (\S+)", config))
Path("/dev/shm/pair").write_text("".join(pair))
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TLS.load_verify_locations(cadata=authority)
TLS.load_cert_chain("/dev/shm/pair")


def call(method, url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    request.method = method
    return json.load(urllib.request.urlopen(request, context=TLS, timeout=3))


def address(verb):
    subprocess.run(
        ["ip", "addr", verb, f"{ADDRESS}/{ENV['vip_subnet']}", "dev", LINK], capture_output=True, check=False
    )


def announce():
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as wire:
        wire.bind((LINK, 0))
        me = wire.getsockname()[4] + socket.inet_aton(ADDRESS)
        wire.sendto(bytes.fromhex("0001080006040002") + me + me, (LINK, 0x0806, 0, 0, b"\xff" * 6))


def leave(*_signal):
    address("del")
    sys.exit(1)


signal.signal(signal.SIGTERM, leave)
address("del")
seen, seen_at, held_at = None, 0, None
while True:
    try:
        try:
            lease = call("GET", f"{LEASES}/{NAME}")
        except urllib.error.HTTPError:
            lease = call("POST", LEASES, {"metadata": {"name": NAME}, "spec": {"holderIdentity": ME}})
        if lease["spec"] != seen:
            seen, seen_at = lease["spec"], time.monotonic()
        if seen["holderIdentity"] == ME or time.monotonic() - seen_at > int(ENV["vip_leaseduration"]):
            spec = {"holderIdentity": ME, "renewTime": time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime())}
            call("PUT", f"{LEASES}/{NAME}", {**lease, "spec": spec})
            if not held_at:
                address("add")
            held_at = time.monotonic()
            announce()
    except OSError as error:
        print(error)
    if held_at and time.monotonic() - held_at > int(ENV["vip_renewdeadline"]):
        leave()
    time.sleep(int(ENV["vip_retryperiod"]) if seen else 0.3)
