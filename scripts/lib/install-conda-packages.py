"""Usage: install-conda-packages.py PREFIX PACKAGE...

Installs packages from conda-forge, for a machine without micromamba.
"""

import asyncio
import sys

import rattler


async def install(prefix: str, packages: list[str]) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
