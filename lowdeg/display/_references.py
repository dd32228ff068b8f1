"""The works that a result rests on, as BibTeX or in a line."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files

from lowdeg.display._blocks import Block, Sources, opened

Entry = dict[str, str | int]


def entries() -> dict[str, Entry]:
    return tomllib.loads(files(__package__).joinpath("references.toml").read_text(encoding="utf-8"))


def cited(blocks: Iterable[Block]) -> dict[str, Entry]:
    """The entries that the blocks name, each once."""
    known = entries()
    return {key: known[key] for block in opened(blocks) if isinstance(block, Sources) for key in block.keys}


def as_bibtex(key: str, entry: Entry) -> str:
    # A second pair of braces keeps a style from lowering the capitals of Gaussian or Bayes.
    fields = {name: f"{{{value}}}" if name == "title" else value for name, value in entry.items() if name != "type"}
    return f"@{entry['type']}{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}"


def as_line(entry: Entry) -> str:
    """Cite a work for a reader.

    >>> as_line(entries()["jones2021"])
    'Jones, Potechin (2021). Almost-Orthogonal Bases for Inner Product Polynomials. arXiv:2107.00216.'
    """
    names = ", ".join(author.partition(",")[0] for author in str(entry["author"]).split(" and "))
    where = entry.get("howpublished") or entry.get("journal") or entry["booktitle"]
    return f"{names} ({entry['year']}). {entry['title']}. {where}."
