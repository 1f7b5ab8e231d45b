import subprocess
import sys

# Each thread in turn fills 30 MB with small blocks, and keeps only its last.
THREADS = """
import threading, psutil
from tenon_model.admission.interpreter import yield_after
from tenon_server.allocator import tune_allocator

def work():
    kept.append([bytearray(10_000) for _ in range(3_000)][-1])
    done.release()
    threading.Event().wait()

tune_allocator()
kept, done, before = [], threading.Semaphore(0), psutil.Process().memory_info().rss
for _ in range(8):
    threading.Thread(target=work, daemon=True).start()
    done.acquire()
print((psutil.Process().memory_info().rss - before) // 1_000_000)
yield_after(30_000_000)
print((psutil.Process().memory_info().rss - before) // 1_000_000)
"""


def test_threads_reuse_each_others_free_memory_and_a_huge_value_gives_it_back():
    ran = subprocess.run([sys.executable, "-c", THREADS], capture_output=True, text=True, check=True)
    grown, left = map(int, ran.stdout.split())
    assert left < 10 < grown < 70
