"""Run the functions `bench_*` of the modules in this folder, each in a fresh process with the disk cache off.

python -m benchmarks [--list] [MODULE | FUNCTION | MODULE.FUNCTION] ...
"""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import sys
from pathlib import Path


def discover():
    names = []
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("_"):
            members = vars(importlib.import_module(f"benchmarks.{module.name}"))
            names += [(module.name, name.removeprefix("bench_")) for name in members if name.startswith("bench_")]
    return names


def run(module, name):
    getattr(importlib.import_module(f"benchmarks.{module}"), f"bench_{name}")()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", help="modules or benchmarks to run; all by default")
    parser.add_argument("--list", action="store_true", help="print their names and run nothing")
    arguments = parser.parse_args()
    os.environ["LOWDEG_CACHE"] = "off"
    known = {pair: {*pair, ".".join(pair)} for pair in discover()}
    wanted = {name for names in arguments.only for name in names.split(",")}
    if unknown := wanted.difference(*known.values()):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}. --list prints their names.")
    failed = False
    for pair, names in known.items():
        if wanted and not wanted & names:
            continue
        print(".".join(pair), flush=True)
        if not arguments.list:
            # The child cannot find `run` in a package's __main__, so it imports this module by its full name.
            target = importlib.import_module("benchmarks.__main__").run
            process = multiprocessing.get_context("spawn").Process(target=target, args=pair)
            process.start()
            process.join()
            failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
