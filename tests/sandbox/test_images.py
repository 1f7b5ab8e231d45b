"""An instance is made new from an image."""

from contextlib import closing

from tenon_sandbox import Limits
from tenon_sandbox.guest import Instance


def test_a_reset_leaves_no_byte_of_the_run_before():
    with closing(Instance()) as instance:
        image = instance.build_image("() => {}")
        instance._view[:] = b"\xff" * len(image.memory)
        instance.reset(image, Limits())
        assert sum(is_blank for _, is_blank in image.spans) > 1
        assert bytes(instance._view) == image.memory
