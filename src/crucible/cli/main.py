"""The entry point. It loads the commands itself, so that an interrupt meanwhile is no traceback either."""

import os
import sys

INTERRUPTED = 130


class _NoPandas:
    """pyarrow imports pandas wherever it is installed, which would cost a server 34 MB for nothing."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main() -> None:
    # Arrow's own allocator keeps tens of megabytes that it no longer uses. It reads this when it is first imported.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # gRPC would log what it also raises.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    sys.meta_path.insert(0, no_pandas := _NoPandas())
    try:
        from crucible.cli.root import run

        status = run()
    except KeyboardInterrupt:
        status = INTERRUPTED
    finally:
        sys.meta_path.remove(no_pandas)
    if status == INTERRUPTED:
        print("crucible: interrupted; a server finishes any change that it has begun", file=sys.stderr)
    sys.exit(status)
