"""Heat spreads round a ring that is cut into one piece for each PE.

Run it with: oshrun -np 4 python examples/numpy_heat.py
"""

import numpy

import slabshmem as shmem

CELLS, STEPS = 100, 50

shmem.init()
me, n = shmem.my_pe(), shmem.n_pes()
start = numpy.random.default_rng(0).random((n, CELLS))

# The first and last cell hold copies of the neighbours' edges.
piece = numpy.asarray(shmem.zeros(CELLS + 2))
piece[1:-1] = start[me]
for _ in range(STEPS):
    shmem.put(piece[:1], piece[-2:-1], (me + 1) % n)
    shmem.put(piece[-1:], piece[1:2], (me - 1) % n)
    shmem.barrier_all()
    piece[1:-1] = (piece[:-2] + piece[1:-1] + piece[2:]) / 3
    shmem.barrier_all()

ring = numpy.asarray(shmem.empty(n * CELLS))
shmem.all_gather(ring, piece[1:-1])

expected = start.ravel()
for _ in range(STEPS):
    expected = (numpy.roll(expected, 1) + expected + numpy.roll(expected, -1)) / 3
numpy.testing.assert_allclose(ring, expected)
if me == 0:
    print(f"{STEPS} steps on {n} PEs match the serial result")
