"""Every benchmark of speed, or those named: python -m benchmarks [NAME ...]

They need `scripts/install benchmarks/requirements.txt`, PostgreSQL and Redis, and an idle machine.
"""

import os
import platform
import subprocess
import sys

NAMES = (
    "critical_path",
    "overhead",
    "react",
    "prompt_tokens",
    "crowd",
    "fairness",
    "workers",
    "history",
    "memory",
    "csv_loading",
    "loop_items",
    "enrich",
    "corrections",
    "mail",
    "papers",
    "analysis",
    "preview",
    "triggers",
)


def main() -> int:
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(NAMES)}.")
    print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
    failures = 0
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0:
            failures += 1
    return failures


if __name__ == "__main__":
    sys.exit(main())
