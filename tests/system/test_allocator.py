import subprocess
import sys

# Each thread in turn fills 30 MB with small blocks, and keeps only its last.
THREADS = """
import threading, psutil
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
"""


def test_a_thread_reuses_the_memory_that_another_has_freed():
    ran = subprocess.run([sys.executable, "-c", THREADS], capture_output=True, text=True, check=True)
    assert int(ran.stdout) < 70
