"""`download` behind proxies and private authorities. Every server is on loopback, and started here.

The servers do not have the real files, so "wrong checksum" means that a whole answer has come.
"""

import os
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress

import pytest
import trustme

ARRIVED = "wrong checksum"
AUTHORITY = trustme.CA()


def read_request(stream):
    return list(iter(lambda: stream.readline().decode().strip(), ""))


def answer(connection):
    read_request(connection.makefile("rb"))
    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc")


def answer_securely(connection):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
    with suppress(OSError), context.wrap_socket(connection, server_side=True) as secured:
        answer(secured)


def http_proxy(connection):
    """Like a company's proxy, it answers in the server's place, with a certificate of its own."""
    request = read_request(connection.makefile("rb"))
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    answer_securely(connection)
    return request


def socks_proxy(connection):
    _, methods = connection.recv(2, socket.MSG_WAITALL)
    connection.recv(methods, socket.MSG_WAITALL)
    connection.sendall(b"\5\0")
    connection.recv(10, socket.MSG_WAITALL)
    connection.sendall(b"\5\0\0\1" + bytes(6))
    answer_securely(connection)


class Server(socketserver.TCPServer):
    """Serves one connection at a time, and keeps what `serve` returns for each."""

    def __init__(self, serve):
        super().__init__(("127.0.0.1", 0), None)
        self.serve, self.visits = serve, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, connection, _):
        self.visits.append(self.serve(connection))

    def all_visits(self):
        self.shutdown()
        return self.visits


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(serve):
            server = stack.enter_context(Server(serve))
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def download(tmp_path):
    """Gives a function that runs the command with only these variables, and returns its error."""
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")

    def download(mirror, **variables):
        words = [os.environ["LINKWISE_BINARY"], "download", "ultra_4g", "--mirror", mirror]
        environment = {"LINKWISE_CACHE": "cache", "SSL_CERT_FILE": "authority.pem"} | variables
        done = subprocess.run(words, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 1
        return done.stderr

    return download


def test_a_private_authority_is_trusted_once_it_is_named(start, download, tmp_path):
    mirror = f"https://{start(answer_securely).address}"
    assert ARRIVED in download(mirror)
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    assert "name its certificate in SSL_CERT_FILE" in download(mirror, SSL_CERT_FILE="other.pem")
    assert "SSL_CERT_FILE leads to no certificate" in download(mirror, SSL_CERT_FILE="missing.pem")


def test_https_proxy_comes_before_all_proxy(start, download):
    origin, http, socks = start(answer_securely), start(http_proxy), start(socks_proxy)
    proxies = {"https_proxy": f"http://me:p%40ss@{http.address}", "all_proxy": f"socks5://{socks.address}"}
    assert ARRIVED in download(f"https://{origin.address}", **proxies)
    [request] = http.all_visits()
    assert request[0].startswith(f"CONNECT {origin.address} ") and any("bWU6cEBzcw==" in line for line in request)
    assert origin.all_visits() == socks.all_visits() == []


def test_a_socks_proxy_is_used_unless_no_proxy_names_the_host(start, download):
    origin, socks = start(answer_securely), start(socks_proxy)
    for exceptions in ("", "localhost, 127.0.0.1"):
        assert ARRIVED in download(
            f"https://{origin.address}", ALL_PROXY=f"socks5://{socks.address}", no_proxy=exceptions
        )
    assert len(origin.all_visits()) == len(socks.all_visits()) == 1


def test_a_proxy_that_cannot_be_used_is_not_passed_over(start, download):
    origin = start(answer_securely)
    problem = download(f"https://{origin.address}", https_proxy=f"gopher://me:secret@{origin.address}")
    assert "https_proxy is not the address" in problem and "secret" not in problem
    assert origin.all_visits() == []


def test_a_stalled_body_is_given_up(start, download):
    def stall(connection):
        read_request(connection.makefile("rb"))
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\na")
        connection.recv(1)

    assert "nothing came for 30 seconds" in download(f"http://{start(stall).address}")
