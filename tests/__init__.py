import os

import pytest

pytest.register_assert_rewrite("tests.support")

# gRPC restarts its threads in a forked child, which can crash one that is about to run PostgreSQL as another user.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
