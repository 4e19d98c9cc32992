"""The recipe of docs/parallel.md, on a real cluster that loses a worker."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster, wait

import credal as cr


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gives_the_same_answers_when_a_worker_is_killed():
    rng = np.random.default_rng(0)
    rows, gambles = rng.normal(size=(20, 10)), rng.normal(size=(4000, 10))
    model = cr.LowerPrevision(10, [cr.E(rows) >= (rows @ rng.dirichlet(np.ones(10), 12).T).min(axis=1)])
    expected = model.lower(gambles)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        processes = client.run(os.getpid)
        futures = client.map(model.lower, np.array_split(gambles, 40))
        finished = wait(futures, return_when="FIRST_COMPLETED").done.pop()
        os.kill(processes[client.who_has(finished)[finished.key][0]], signal.SIGKILL)
        values = np.concatenate(client.gather(futures))
    assert values == pytest.approx(expected, rel=1e-12, abs=1e-14)
