"""A script that an agent starts as an MCP server or a hook: it connects stdin and stdout to sdd."""

import os
import socket
import sys
import threading

ADDRESS_VARIABLE = "SDD_TOOLS_ADDRESS"


def _send_input(sdd: socket.socket) -> None:
    while data := os.read(0, 1 << 16):
        sdd.sendall(data)
    sdd.shutdown(socket.SHUT_WR)


def main() -> None:
    port, _, secret = os.environ[ADDRESS_VARIABLE].partition(":")
    sdd = socket.create_connection(("127.0.0.1", int(port)))
    sdd.sendall(f"{secret}\n".encode())
    threading.Thread(target=_send_input, args=(sdd,), daemon=True).start()
    while data := sdd.recv(1 << 16):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
