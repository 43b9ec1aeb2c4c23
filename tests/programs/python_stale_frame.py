"""For Python 3.11: a frame far from the innermost one names code whose memory has been unmapped.

A stale chain of frames looks like this for a few instructions. Here it lasts, so samples see it.
"""

import ctypes
import sys
import time

M_MMAP_THRESHOLD = -3
RECORD_IN_FRAME, CODE_IN_RECORD = 24, 32


def spin(depth):
    if depth:
        spin(depth - 1)
        return
    end = time.process_time() + 0.05
    while time.process_time() < end:
        pass


def pose_as(record, address):
    code = ctypes.c_size_t.from_address(record + CODE_IN_RECORD)
    real, code.value = code.value, address
    spin(8)
    code.value = real


def main():
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 1 << 16)
    small = compile("spin(0)", "large", "exec")
    large = small.replace(co_code=small.co_code + small.co_code[-2:] * (1 << 19))
    exec(large, {"spin": spin})
    address = id(large)
    del large
    pose_as(ctypes.c_size_t.from_address(id(sys._getframe()) + RECORD_IN_FRAME).value, address)
    print("survived")


main()
