"""`limbwise`, and `python -m limbwise_service`: the process is set up before any numerical library loads."""

import atexit
import gc
import os
from typing import NoReturn


def main() -> NoReturn:
    # Each copy of OpenBLAS would start a thread for each core, which spins for a tenth of a second and is never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make 200,000 objects that last. Searching them for cycles, as they come and at exit, takes 0.1 s.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from limbwise_service import cli

    cli.main()


if __name__ == "__main__":
    main()
