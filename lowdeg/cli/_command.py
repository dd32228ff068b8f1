"""The command of a registry's entry. Numbers stay text here, and the study reads them exactly."""

import sys
from contextlib import redirect_stdout
from dataclasses import field, make_dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from lowdeg.display._files import writable_folder
from lowdeg.display._progress import say, showing
from lowdeg.display._result import Result
from lowdeg.studies._options import Option
from lowdeg.studies._plan import request
from lowdeg.studies._registry import Entry

_GROUPS = {
    name: Group(name, sort_key=place)
    for place, name in enumerate(("Model", "Options", "Space", "Sizes", "Output and limits"))
}
_COMMON = {
    "json": Option("json", "Output and limits", "Print one JSON object in place of the table.", switch=True),
    "details": Option("details", "Output and limits", "Also print the details, such as R and M.", switch=True),
    "out": Option("out", "Output and limits", "A folder for report.html, results.json and the figures."),
    "dry_run": Option("dry_run", "Output and limits", "Estimate the time and memory, and run nothing.", switch=True),
    "force": Option("force", "Output and limits", "Lift the limits on time and memory.", switch=True),
}


def flags(entry: Entry) -> type:
    """A dataclass with a field for each of the entry's options. The parser fills it in."""
    fields = [_field(name, option) for name, option in (_COMMON | entry.options).items()]
    return make_dataclass(entry.name, fields)


def _field(name: str, option: Option) -> tuple[str, object, Any]:
    settings = Parameter(
        help=option.help,
        group=_GROUPS[option.group],
        show_default=False,
        allow_repeating=option.repeated or None,
        metavar="DIR" if name == "out" else "VALUE",
    )
    by_name = not option.positional
    if option.switch:
        return name, Annotated[bool, settings], field(default=False, kw_only=by_name)
    if option.repeated:
        return name, Annotated[list[str] | None, settings], field(default=None, kw_only=by_name)
    # No one option of a model is required, since several can name it.
    if option.required and option.group != "Model":
        return name, Annotated[str, settings], field(kw_only=by_name)
    return name, Annotated[str | None, settings], field(default=None, kw_only=by_name)


def run(entry: Entry, flags: dict[str, Any]) -> int:
    """Run a command with the values of its flags, print the result, and return the exit status."""
    given = {name: flags[name] for name in entry.options if flags[name] not in (None, False)}
    # A study that takes `out` itself, as a sweep does, also does its own saving and its own dry run.
    out = None if flags["dry_run"] or "out" in entry.options else flags["out"] or entry.out
    folder = Path(out) if out else None
    # Standard output holds the result alone, whatever a library prints.
    with redirect_stdout(sys.stderr), showing(description=entry.name):
        result = _result(entry, given, folder, flags["dry_run"])
    try:
        print(result._json_text() if flags["json"] else result._command_line_text(details=flags["details"]), flush=True)
    finally:  # A closed pipe, as after `| head`, does not cost the report.
        if folder is not None:
            say(f"Wrote {result.save(folder)}")
    return int(result._failed)


def _result(entry: Entry, given: dict[str, object], folder: Path | None, dry_run: bool) -> Result:
    if "out" in entry.options:
        return entry.function(**entry.keywords(given))
    asked = request(entry.function, **entry.keywords(given))
    if dry_run:
        return asked.estimate()
    if folder is not None:  # Refuse before the work, not after.
        writable_folder(folder)
        if asked.plan.guard:
            asked.plan.guard(folder)
    return asked.run()
