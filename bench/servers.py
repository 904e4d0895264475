"""Starts an etcd and a kube-apiserver on loopback, for `bench/drift` and the scripts that record. Needs openssl."""

import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Server:
    """How to reach the API server as its admin, once it is ready."""

    url: str
    token: str
    authority: Path
    log: Path


def free_ports(count: int) -> list[int]:
    """Ports below the range of outgoing connections, which could take one while a server starts."""
    ports: list[int] = []
    # Two runs that start together would otherwise both find the same ports free.
    for port in range(20_000 + secrets.randbelow(9_000), 30_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
        if len(ports) == count:
            return ports
    sys.exit("no loopback port is free")


@contextmanager
def running(folder: Path, etcd: Sequence[str], apiserver: Sequence[str], minor: int) -> Iterator[Server]:
    """Runs the two commands, with their files in `folder`. It does not wait until they are ready."""
    client, peer, secure = free_ports(3)
    token, key, tokens = secrets.token_hex(16), folder / "key", folder / "tokens.csv"
    tokens.write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    etcd_flags = {
        "data-dir": folder / "etcd",
        "listen-client-urls": f"http://127.0.0.1:{client}",
        "advertise-client-urls": f"http://127.0.0.1:{client}",
        "listen-peer-urls": f"http://127.0.0.1:{peer}",
        "initial-advertise-peer-urls": f"http://127.0.0.1:{peer}",
        "initial-cluster": f"default=http://127.0.0.1:{peer}",
    }
    server_flags = {
        "etcd-servers": f"http://127.0.0.1:{client}",
        "cert-dir": folder,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": secure,
        "endpoint-reconciler-type": "none",
        "token-auth-file": tokens,
        "authorization-mode": "RBAC",
        "service-account-key-file": key,
    }
    # Token requests are optional before 1.20, and setting them up would add a kind.
    if minor >= 20:
        server_flags |= {"service-account-issuer": "https://127.0.0.1", "service-account-signing-key-file": key}
    else:
        server_flags |= {"insecure-port": 0}
    server = Server(f"https://127.0.0.1:{secure}", token, folder / "apiserver.crt", folder / "servers.log")
    with server.log.open("wb") as log, ExitStack() as stack:
        for start, flags in [(etcd, etcd_flags), (apiserver, server_flags)]:
            command = [*start, *(f"--{name}={value}" for name, value in flags.items())]
            stack.callback(stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log)).kill)
        yield server
