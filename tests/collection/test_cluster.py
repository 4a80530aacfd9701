import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import samehand
from samehand.collection import cluster
from samehand.errors import UsageError

distributed = pytest.importorskip("distributed")


def test_cluster_indexing_survives_worker_loss(example, tmp_path, shared_collection, vectors_in):
    for number, name in enumerate(["known-1", "known-2", "other"] * 3):
        Image.open(example / f"{name}.png").save(
            tmp_path / f"{number}.png", dpi=(300 + number,) * 2
        )
    scans, path = sorted(tmp_path.glob("*.png")), tmp_path / "cluster.db"
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as workers,
        distributed.Client(workers) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        processes = client.run(os.getpid)
        run = pool.submit(samehand.index, path, scans, scheduler=workers.scheduler_address)
        while not (busy := [worker for worker, jobs in client.processing().items() if jobs]):
            assert not run.done(), run.result()
            time.sleep(0.01)
        os.kill(processes[busy[0]], getattr(signal, "SIGKILL", signal.SIGTERM))
        assert (len(run.result().added), run.result().problems) == (9, [])
        assert busy[0] not in client.nthreads()
    assert set(vectors_in(path).values()) == set(vectors_in(shared_collection).values())


def test_unreachable_scheduler_raises_usage_error(example, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as reserved_socket:  # Bound, so that nothing else can be listening there.
        reserved_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
        with pytest.raises(UsageError, match="no Dask scheduler answers"):
            samehand.index(tmp_path / "new.db", example, scheduler=address)
    assert not (tmp_path / "new.db").exists()


def test_cluster_shutdown_raises_file_error(example, tmp_path):
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, **loopback) as workers,
        ThreadPoolExecutor(1) as pool,
    ):
        address = workers.scheduler_address
        run = pool.submit(samehand.index, tmp_path / "new.db", example, scheduler=address)
        while not (workers.scheduler.tasks or run.done()):
            time.sleep(0.01)
        workers.close()
        with pytest.raises(samehand.FileError, match="stopped working"):
            run.result(120)
