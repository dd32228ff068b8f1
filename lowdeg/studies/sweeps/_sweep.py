"""Run a study over a grid, keep each cell as it ends, and resume after any interruption."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lowdeg._arrays import check_device, is_accelerator
from lowdeg._budget import duration
from lowdeg._errors import LowdegError
from lowdeg._machine import default_workers, gpus
from lowdeg._numbers import Number, integer, rational
from lowdeg._version import __version__
from lowdeg._workers import Outcomes, connected, on_cluster, on_processes
from lowdeg.display._files import csv_text, write_file
from lowdeg.display._progress import note, progress, showing, showing_in_notebook
from lowdeg.display._values import as_json
from lowdeg.studies._registry import entry_of
from lowdeg.studies.sweeps._cell import Cell, compute, described
from lowdeg.studies.sweeps._comparison import outlines
from lowdeg.studies.sweeps._costs import Costs, costs_of
from lowdeg.studies.sweeps._measure import measure_threshold
from lowdeg.studies.sweeps._results import Failure, SweepPlan, SweepResult
from lowdeg.studies.sweeps._spec import Spec, SpecLike, read_spec
from lowdeg.studies.sweeps._store import Record, Store
from lowdeg.studies.sweeps._table import lines


def sweep(
    spec: SpecLike,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: Number | None = None,
    scheduler: Any = None,
    client: Any = None,
    level: Number | None = None,
    dry_run: bool = False,
    force: bool = False,
) -> SweepResult | SweepPlan:
    """Compute the cells of a spec that `out` does not hold yet, then write results.csv and report.html there.

    Args:
        spec: a TOML file that names a command, its options and a grid, or a dict of the same form.
        out: the folder that keeps the cells.
        workers: the number of local processes. By default, as many as the cores and the memory allow.
        scheduler: the address of a Dask scheduler, in place of `workers`.
        client: a Dask client, in place of either.
        level: also measure the threshold, from where the error crosses this level at each d.
        dry_run: estimate the time and memory, and compute and write nothing.
        force: lift the limits on time and memory.

    Returns:
        The counts of `computed`, `reused` and `failed` cells, with their `rows`. A dry run gives `seconds` and `bytes`.

    >>> spec = {"command": "mmse", "options": {"activation": "H2", "n": 50}, "grid": {"d": [4, 8]}}
    >>> sweep(spec, dry_run=True).cells
    2
    """
    checked = read_spec(spec, force=force, dry_run=dry_run)
    if sum(choice is not None for choice in (workers, scheduler, client)) > 1:
        raise LowdegError("workers, scheduler and client each choose where the cells run. Give only one.")
    count = None if workers is None else integer(workers, "workers", minimum=1)
    if level is not None:
        rational(level, "level", positive=True)
    store = None if out is None else Store(Path(out).expanduser())
    parameters = {"options": checked.options, "grid": checked.grid, "seeds": list(checked.seeds), "level": level}
    parameters = as_json(parameters | {"force": checked.force})
    if dry_run:
        return replace(_plan(checked, store, count), parameters=parameters)
    if store is None:
        raise LowdegError("A sweep keeps its cells in a folder. Name one with --out DIR (out= in Python).")
    cells = checked.cells()
    with showing_in_notebook("sweep"), showing():
        left = store.unfinished(cells)
        costs, cluster = costs_of(left, force=checked.force), scheduler if client is None else client
        if len(left) == len(cells) and not costs.seconds:
            raise costs.refusals[cells[0].point]
        # On a cluster the workers check their own devices: a login node has none.
        local = _local(left, costs, count) if cluster is None else (0, [])
        with store.locked():
            store.save_spec(checked)
            result = _run(checked, store, costs, local, cluster)
            result = replace(result, parameters=parameters)
            columns = list(result.rows[0]) if result.rows else ["command"]
            write_file(store.folder / "results.csv", csv_text(columns, [list(row.values()) for row in result.rows]))
            if level is not None:
                result = _measured(result, level)
            note(f"Wrote {result.save(store.folder)}")
    return result


def _local(cells: Sequence[Cell], costs: Costs, workers: int | None) -> tuple[int, list[str]]:
    """The number of local workers, and the GPUs that they share out. By default a device gets one worker."""
    devices = {str(cell.parameters["device"]) for cell in cells if is_accelerator(cell.parameters.get("device"))}
    for device in devices:
        check_device(device)
    shared = gpus() if devices == {"cuda"} else []
    return workers or min(default_workers(costs.memory), len(shared) or 1 if devices else len(cells)), shared


def _plan(spec: Spec, store: Store | None, workers: int | None) -> SweepPlan:
    cells = spec.cells()
    left = cells if store is None else store.unfinished(cells)
    costs = costs_of(left, force=spec.force, refused_too=True)
    if len(left) == len(cells) and not costs.seconds:
        raise costs.refusals[cells[0].point]
    refused = [cell for cell in left if cell.point in costs.refusals]
    return SweepPlan(
        command=spec.command,
        cells=len(cells),
        computed=0,
        reused=len(cells) - len(left),
        failed=len(refused),
        failures=tuple(Failure(cell.parameters, cell.seed, described(costs.refusals[cell.point])) for cell in refused),
        workers=workers
        or (
            1 if any(is_accelerator(cell.parameters.get("device")) for cell in left) else default_workers(costs.memory)
        ),
        seconds=sum(costs.seconds.get(cell.point, 0.0) for cell in left),
        bytes=costs.memory,
        _guessed=costs.guessed,
        _longest=max(costs.seconds.values(), default=0.0),
        _spec=spec,
    )


def _run(spec: Spec, store: Store, costs: Costs, local: tuple[int, list[str]], cluster: Any) -> SweepResult:
    cells = spec.cells()
    records: dict[str, Record] = {}
    states: Counter[str] = Counter()
    notes = []
    for cell in cells:
        state, record = store.look_up(cell)
        states[state] += 1
        if state == "finished":
            records[cell.key] = record
            continue
        if state != "missing":
            kept = store.set_aside(cell, state, record)
            if state == "damaged":
                notes.append(f"The file of the cell {cell} was damaged. It is kept as {kept.parent.name}/{kept.name}.")
                note(notes[-1])
        if cell.point in costs.refusals:
            records[cell.key] = _keep(store, cell, {"error": described(costs.refusals[cell.point])})
    if states["outdated"]:
        notes.append(f"{states['outdated']} cells came from an older revision of the algorithm. outdated/ keeps them.")
        note(notes[-1])

    # Seed by seed, so that a sweep cut short holds whole curves.
    left = sorted((cell for cell in cells if cell.key not in records), key=lambda cell: cell.seed or 0)
    if left:
        work = partial(compute, entry_of(spec.command), spec.force)
        with ExitStack() as stack:
            if cluster is None:
                outcomes = on_processes(work, left, max(local[0], 1), gpus=local[1])
            else:
                outcomes = on_cluster(work, left, stack.enter_context(connected(cluster)))
            records |= _collect(stack.enter_context(closing(outcomes)), left, store, costs)

    ordered = [records[cell.key] for cell in cells]
    failures = [Failure(each["parameters"], each["seed"], each["error"]) for each in ordered if "error" in each]
    warned = Counter(text for record in ordered for text in record.get("warnings", ()))
    notes += [f"{count} cell(s) warned: {text}" for text, count in warned.most_common(3)]
    # A cell from an earlier release does not say how it stands.
    standings: list[Any] = [record.get("standing") for record in ordered if "error" not in record]
    return SweepResult(
        command=spec.command,
        cells=len(cells),
        computed=len(cells) - states["finished"] - len(failures),
        reused=states["finished"],
        failed=len(failures),
        damaged=states["damaged"],
        outdated=states["outdated"],
        failures=tuple(failures),
        rows=tuple(lines(record for record in ordered if "error" not in record)),
        thresholds=None,
        _spec=spec,
        _notes=tuple(notes),
        _variances=tuple(record.get("variance") for record in ordered for _ in record.get("rows", ())),
        _outlines=outlines(ordered),
        _standings=() if None in standings else tuple(dict.fromkeys(standings)),
    )


def _collect(outcomes: Outcomes[Cell, Record], cells: Sequence[Cell], store: Store, costs: Costs) -> dict[str, Record]:
    weights = {cell.key: costs.seconds.get(cell.point, 0) + 0.01 for cell in cells}
    records = {}
    try:
        total = sum(weights.values())
        with progress(f"Computing {len(cells)} cells (about {duration(total)} of one core)", total) as advance:
            for cell, outcome in outcomes:
                records[cell.key] = _keep(
                    store, cell, {"error": described(outcome)} if isinstance(outcome, BaseException) else outcome
                )
                advance(weights[cell.key])
    except KeyboardInterrupt:
        note(f"{len(records)} of {len(cells)} cells are saved in {store.folder}. Run the same sweep again to resume.")
        raise
    return records


def _keep(store: Store, cell: Cell, outcome: Record) -> Record:
    ours = {"revision": cell.revision, "package_version": __version__}
    if outcome.get("revision", ours["revision"]) != ours["revision"]:
        version = outcome["package_version"]
        outcome = {"error": f"A worker has another revision of {cell.command} (lowdeg {version}). Install the same."}
    if "error" in outcome:
        note(f"Failed: {cell}: {outcome['error']}")
    return store.save(cell, ours | outcome)


def _measured(result: SweepResult, level: Number) -> SweepResult:
    try:
        return replace(result, thresholds=measure_threshold(result, level=level))
    except LowdegError as error:
        return replace(result, _notes=(*result._notes, f"No threshold was measured. {error}"))
