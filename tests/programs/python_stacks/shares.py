"""Spends known shares of its CPU time in three functions, and prints them."""

import json
import time


class Model:
    def forward(self):
        for _ in range(100_000):
            pass


def numbers():
    for number in range(40_000):
        yield number + 1


def generating():
    return sum(numbers())


def sorting():
    for _ in range(20):
        sorted(range(1000), key=lambda number: -number)


spent = dict.fromkeys([Model().forward, generating, sorting], 0.0)
while sum(spent.values()) < 0.4:
    for function in spent:
        began = time.thread_time()
        function()
        spent[function] += time.thread_time() - began
print(json.dumps({function.__qualname__: seconds for function, seconds in spent.items()}))
