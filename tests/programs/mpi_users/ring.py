"""Known traffic round a ring, from an MPI that is loaded long after the program's start."""

import pickle
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
outbox, inbox = array("d", [world.rank + 1] * 10), array("d", [0] * 100)

for _ in range(5):
    request = world.Irecv(inbox, left)
    world.Send(outbox, right)
    request.Wait()
world.Allreduce(MPI.IN_PLACE, outbox)

# An object goes as its pickle, which the receiver finds with a matched probe.
letter = {"text": "x" * 100}
request = world.isend(letter, right)
assert world.recv() == letter
request.wait()

try:
    world.Ssend(outbox, world.size)
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_RANK
    world.Barrier()

if world.rank == 0:
    print(outbox[0], len(pickle.dumps(letter, MPI.pickle.PROTOCOL)))
