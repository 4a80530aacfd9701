import threading

from samehand.errors import UsageError
from samehand.runtime.progress import track_progress
from samehand.web.background import Job, JobQueue


def test_jobs_of_one_key_run_in_order_and_cancel_at_their_next_step():
    queue, started, released, ended = JobQueue(), *(threading.Event() for _ in range(3))
    steps = []

    def run_steps():
        for step in track_progress(range(3), "Stepping", 3):
            steps.append(step)
            started.set()
            released.wait()

    def raise_error():
        raise UsageError("case.no_files")

    running = queue.submit_job(Job("a", "", "", run_steps))
    queued = queue.submit_job(Job("a", "", "", run_steps))
    assert started.wait(60)
    assert (running.to_dict()["total"], queued.state) == (3, "queued")
    queue.cancel_jobs(lambda job: job.key == "a")
    failing = queue.submit_job(Job("a", "", "", raise_error))
    queue.submit_job(Job("a", "", "", ended.set))
    released.set()
    assert ended.wait(60)
    assert (steps, running.state, queued.state) == ([0], "cancelled", "cancelled")
    assert (failing.state, failing.error["code"]) == ("failed", "case.no_files")
