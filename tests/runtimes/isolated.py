"""Runs pytest in a fresh network namespace, whose loopback starts down. It needs no `ip` command."""

import fcntl
import socket
import struct
import sys

import pytest

SET_FLAGS, UP = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP, in netdevice(7)

if __name__ == "__main__":
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    sys.exit(pytest.main(sys.argv[1:]))
