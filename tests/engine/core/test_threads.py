import threading
from queue import SimpleQueue

from plans.engine.core.threads import Threads
from tests.support.waiting import eventually


def test_a_burst_runs_at_once_and_its_threads_end_when_idle():
    threads, used, together = Threads("test", idle_seconds=0.01), set(), threading.Barrier(6)

    def task():
        used.add(threading.current_thread())
        together.wait(45)

    for _ in range(5):
        threads.start(task)
    together.wait(45)
    assert len(used) == 5
    eventually(lambda: not any(thread.is_alive() for thread in used))


def test_no_task_is_lost_to_a_thread_that_is_ending():
    threads, done = Threads("test", idle_seconds=0), SimpleQueue()
    for number in range(200):
        threads.start(lambda number=number: done.put(number))
        assert done.get(timeout=45) == number
    threads.close()


def test_closing_finishes_what_has_begun_and_drops_the_rest():
    threads, done = Threads("test", idle_seconds=600), []
    threads.start(lambda: done.append("before"))
    threads.close()
    threads.start(lambda: done.append("after"))
    threads.close()
    assert done == ["before"]
