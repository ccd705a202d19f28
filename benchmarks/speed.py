"""Print the speed and memory of the core.

    python -m benchmarks.speed KTH_TIPS2A_FOLDER [--only PART ...]

The peers need ``pip install opencv-python-headless pysdkit``. Run it on an idle machine.
"""

import argparse
import pkgutil
from pathlib import Path

from skltexture.datasets import load_folder

# Imported by name, so that the peers do not weigh on the processes whose memory is measured.
PARTS = {
    "kernels": "benchmarks.speed_kernels:against_peers",
    "sizes": "benchmarks.speed_kernels:across_sizes",
    "threads": "benchmarks.speed_kernels:threads_and_start",
    "search": "benchmarks.speed_search:against_grid_search",
    "memory": "benchmarks.speed_search:flat_memory",
    "many": "benchmarks.speed_search:many_images",
    "large": "benchmarks.speed_search:large_searches",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="class folders of 200 x 200 grey images")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    data = load_folder(arguments.folder)
    for part in arguments.only:
        pkgutil.resolve_name(PARTS[part])(data)


if __name__ == "__main__":
    main()
