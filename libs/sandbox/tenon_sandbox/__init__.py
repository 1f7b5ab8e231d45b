"""Runs untrusted JavaScript: QuickJS inside WebAssembly, with a clean context and fixed limits for each run.

A script reaches no file, no network and no other run. All that it can do outside itself is to send JSON to the
function that its caller supplies. Importing this package loads no engine: the first check or run does.
"""

from tenon_sandbox.errors import Limit, LimitExceeded, ScriptError, ScriptSyntaxError, ScriptThrew
from tenon_sandbox.limits import Limits
from tenon_sandbox.sandbox import Host, Sandbox, check, waiting_megabytes
from tenon_sandbox.scripts import Script

__all__ = [
    "Host",
    "Limit",
    "LimitExceeded",
    "Limits",
    "Sandbox",
    "Script",
    "ScriptError",
    "ScriptSyntaxError",
    "ScriptThrew",
    "check",
    "waiting_megabytes",
]
