"""What another user might try with a recorder's names. Those that hold one do so until EOF."""

import ctypes
import errno
import socket
import sys


def address(name: str) -> str:
    return "\0" + name.removeprefix("@")


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def attach(*segments: str) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.shmat.restype = ctypes.c_long
    read_only = 0o10000
    for segment in segments:
        for flags in (0, read_only):
            failed = libc.shmat(int(segment), None, flags) == -1
            print(errno.errorcode[ctypes.get_errno()] if failed else "attached")


def join(name: str) -> None:
    with new_socket() as connection:
        connection.connect(address(name))
        print(connection.recv(1 << 16))


def take(name: str, manner: str) -> None:
    with new_socket() as taken, new_socket() as filler:
        taken.bind(address(name))
        if manner != "deaf":
            taken.listen(0 if manner == "full" else 8)
        if manner == "full":
            filler.connect(address(name))
        print("taken", flush=True)
        sys.stdin.read()
        if manner == "listening":
            print(taken.accept()[0].recv(1 << 16))


globals()[sys.argv[1]](*sys.argv[2:])
