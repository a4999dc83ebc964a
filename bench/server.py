"""The web server of the network suite. Usage: server.py ADDRESS CERTIFICATE KEY SECRET

`GET /N` is answered with N bytes, on ports 80 and 443. Any token but the secret gets a 401.
"""

import os
import re
import socket
import ssl
import sys
import threading

# Started beforehand, so that no connection waits for one: more than are ever open at once.
THREADS_FOR_EACH_PORT = 1200


class Server:
    def __init__(self, secret: str) -> None:
        self.authorization = f"Bearer {secret}".encode()
        self.block = memoryview(os.urandom(1 << 20))
        self.file = os.memfd_create("block")
        os.write(self.file, self.block)

    def accept(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        while True:
            connection, _ = listener.accept()
            try:
                if tls:
                    connection = tls.wrap_socket(connection, server_side=True)
                self.serve(connection)
            except OSError:
                pass  # the client reports what it did not get
            finally:
                connection.close()

    def serve(self, connection: socket.socket) -> None:
        while True:
            head = b""
            while not head.endswith(b"\r\n\r\n"):
                if not (more := connection.recv(4096)):
                    return
                head += more
            token = re.search(rb"(?i)\nauthorization: (.*)\r", head)
            if token and token[1] != self.authorization:
                connection.sendall(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
                return
            self.reply(connection, int(head.split()[1].rpartition(b"/")[2]))
            if b"\nconnection: close" in head.lower():
                return

    def reply(self, connection: socket.socket, size: int) -> None:
        start = self.block[: min(size, 1024)]
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + start)
        size -= len(start)
        while size:
            if isinstance(connection, ssl.SSLSocket):
                size -= connection.send(self.block[:size])
            else:
                size -= os.sendfile(connection.fileno(), self.file, 0, size)


def main(address: str, certificate: str, key: str, secret: str) -> None:
    server = Server(secret)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for port, context in (80, None), (443, tls):
        listener = socket.create_server((address, port), backlog=4096)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(THREADS_FOR_EACH_PORT):
            threading.Thread(target=server.accept, args=(listener, context)).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
