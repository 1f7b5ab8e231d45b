import os

import pytest

pytest.register_assert_rewrite("tests.support")

# gRPC restarts its threads in a forked child, which can crash one that is about to run PostgreSQL as another user.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
# Apps name outside addresses. No command that a test runs may reach them.
os.environ["OS_OUTBOUND"] = "127.0.0.1"
