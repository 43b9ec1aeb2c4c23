"""As much of PyTorch as examples/train.py uses, on the stand-in driver. It computes nothing."""

import ctypes
import os
import signal
from types import SimpleNamespace

BATCHES = 20  # however long the data set is

driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)


class Tensor:
    """It stands for modules and optimizers too. Whatever is asked of it launches a kernel."""

    def __init__(self, *arguments, **options):
        pass

    def __call__(self, *arguments, **options):
        driver.standin_launch(b"kernel", 7, ctypes.c_int64(0), True)
        return self

    __add__ = backward = cuda = mean = parameters = square = step = zero_grad = __call__

    def item(self):
        return 0.0


class DataLoader:
    def __init__(self, dataset, num_workers, **options):
        self.dataset, self.workers = dataset, num_workers

    def __iter__(self):
        source, sink = os.pipe()
        for worker in range(self.workers):
            if not os.fork():
                os.close(source)
                signal.signal(signal.SIGPIPE, signal.SIG_DFL)
                for index in range(worker, BATCHES, self.workers):
                    self.dataset[index]
                    os.write(sink, b"x")
                os._exit(0)
        os.close(sink)
        return map(Tensor, iter(lambda: os.read(source, 1), b""))


full = zeros = Tensor
nn = SimpleNamespace(Linear=Tensor, Sequential=Tensor)
optim = SimpleNamespace(SGD=Tensor)
utils = SimpleNamespace(data=SimpleNamespace(DataLoader=DataLoader, Dataset=object))
