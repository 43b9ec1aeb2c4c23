"""A host that feeds a GPU, simulated, so that the true gain of mending a fault is known."""

US, MS = 1000, 1_000_000
PERIOD = 4 * MS
LAUNCHER, WORKER = 1, 2
API, KERNEL, COPY = 2, 3, 4
STEPS = 100
FETCH, UPLOAD, FORWARD, TINY, ITEM, BOOKS, PREPARE, NAP = range(10, 18)
AUGMENT = 30
LOST_FLOWS = {*range(40, 50), STEPS, STEPS + 1}
UNKNOWN_COPY, PAGEABLE_COPY, PINNED_COPY = 1, 2, 3


class Job:
    """`faults` are among loader, disk, item, pageable, pinned, tiny, prepare and nap.

    With `plain`, the upload is a call that blocks with any memory, and its kind is recorded.
    With `lossy`, the work of ten steps in the middle and of the last two is not recorded.
    """

    def __init__(
        self, faults, *, api="cuda", file="/job/train.py", period=PERIOD, waits=False, helper=None
    ):
        self.faults, self.api, self.file = set(faults), api, file
        self.period, self.waits, self.helper = period, waits, helper or file
        self.lines, self.labels, self.frames = [], {}, {}
        self.now = self.gpu_free = self.flow = 0
        self.cpu = {LAUNCHER: 0, WORKER: 0}
        self.run(self.stack(("main", 1)), 700 * MS)
        self.launch(self.stack(("main", 2)), "fill", 10 * US)
        self.run(self.stack(("main", 3)), 300 * MS)
        self.batch_ready = self.now
        for _ in range(STEPS):
            self.step()
        self.synchronize(self.stack(("main", 5)))
        self.run(self.stack(("main", 6)), 200 * MS)

    def say(self, *words):
        self.lines.append(" ".join(map(str, words)))

    def label(self, name, category):
        if name not in self.labels:
            self.labels[name] = len(self.labels) + 1
            self.say("label", self.labels[name], category, name)
        return self.labels[name]

    def stack(self, *frames):
        if frames and frames not in self.frames:
            caller, (name, line, *library) = self.stack(*frames[:-1]), frames[-1]
            self.frames[frames] = len(self.frames) + 1
            self.say("frame", self.frames[frames], caller, line, name, *(library or [self.file]))
        return self.frames.get(frames, 0)

    def line(self, number, *inner):
        return self.stack(("main", 4), ("train", number), *inner)

    def sample(self, track, stack, start, ns):
        if self.period:
            for at in range(self.period - self.cpu[track] % self.period, ns + 1, self.period):
                self.say("sample", track, start + at - 1, stack, self.period, 0)
        self.cpu[track] += ns

    def run(self, stack, ns):
        self.sample(LAUNCHER, stack, self.now, ns)
        self.now += ns

    def wait(self, stack, ns):
        self.now += ns
        if self.waits and ns:
            self.say("sample", LAUNCHER, self.now, stack, ns, 2)

    def call(self, stack, name, ns, flow=0):
        self.say("call", self.now, self.now + ns, self.label(self.api + name, API), flow)
        self.run(stack, ns)

    def enqueue(self, stack, label, ns, size=0, shape=0):
        start = max(self.gpu_free, self.now + 5 * US)
        self.gpu_free, self.flow = start + ns, self.flow + 1
        origin = stack if self.file.endswith(".py") else 0
        if not ("lossy" in self.faults and self.flow in LOST_FLOWS):
            self.say("work", start, self.gpu_free, label, self.flow, size, shape, origin)

    def launch(self, stack, kernel, ns):
        self.enqueue(stack, self.label(kernel, KERNEL), ns)
        self.call(stack, "LaunchKernel", 5 * US, self.flow)
        self.run(stack, 45 * US)

    def synchronize(self, stack):
        self.call(stack, "StreamSynchronize", max(self.gpu_free - self.now, 0) + 2 * US)

    def upload(self, stack, is_pageable):
        size, is_plain = 100_000_000, "plain" in self.faults
        shape = (PAGEABLE_COPY if is_pageable else PINNED_COPY) if is_plain else UNKNOWN_COPY
        copy_ns = size // (10 if is_pageable else 50)
        self.enqueue(stack, self.label("upload", COPY), copy_ns, size, shape)
        ns = self.gpu_free - self.now if is_pageable or is_plain else 5 * US
        self.call(stack, "Memcpy" if is_plain else "MemcpyAsync", ns, self.flow)

    def fetch(self):
        library = "/usr/lib/python3.12/site-packages/loader.py"
        work = self.line(FETCH, ("Loader.__iter__", 1, library), ("Batches.load", AUGMENT))
        if "loader" in self.faults:
            self.sample(WORKER, work, self.batch_ready, 25 * MS)
        elif self.waits:
            self.say("sample", WORKER, self.batch_ready + 25 * MS, work, 25 * MS, 2)
        self.batch_ready += 25 * MS
        self.wait(self.line(FETCH, ("Queue.get", 2, library)), max(self.batch_ready - self.now, 0))

    def step(self):
        if self.faults & {"loader", "disk"}:
            self.fetch()
        if self.faults & {"pageable", "pinned"}:
            self.upload(self.line(UPLOAD), "pageable" in self.faults)
        self.launch(self.line(FORWARD), "forward", 11 * MS)
        for _ in range(400 if "tiny" in self.faults else 0):
            self.launch(self.line(TINY), "add", 2 * US)
        if "item" in self.faults:
            self.synchronize(self.line(ITEM))
        self.run(self.line(BOOKS, ("keep_books", 40)), 6300 * US)
        if "prepare" in self.faults:
            self.run(self.line(PREPARE, ("prepare", 50, self.helper)), 15 * MS)
        if "nap" in self.faults:
            self.wait(self.line(NAP), 15 * MS)
