"""What a result claims: how firmly its numbers stand, and what they assume. Its sentences are made from these two."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lowdeg.display._blocks import Equals, Statement
from lowdeg.display._result import Result
from lowdeg.models._adapter import Adapted
from lowdeg.models._coverage import Scaling

Standing: TypeAlias = Literal[
    "proved", "exact", "numerical", "truncated", "expanded", "counted", "approximate", "replicas", "simulated"
]

STANDINGS: dict[Standing, str] = {
    "proved": "proved",
    "exact": "exact",
    "numerical": "exact but for the rounding of the activation's coefficients",
    "truncated": "derived for a truncated activation",
    "expanded": "derived from an expansion about the Gaussian limit, whose remainder is not proved small",
    "counted": "found by power counting, which is a heuristic",
    "approximate": "derived for a Gaussian first layer, which this model lacks",
    "replicas": "predicted by the replica method, which is not rigorous",
    "simulated": "simulated",
}
"""Each standing in words that follow "is" or "are". The firmest comes first."""

ANY_NOISE = "independent Gaussian label noise of any fixed positive variance"

# A headline leaves these unsaid.
_USUAL = re.compile(rf"inputs uniform on the sphere|a readout of ones|no label noise|m = d\*gamma|m\d+ = d|{ANY_NOISE}")
# It ends in these words, where the numbers are not exact.
_CAVEATS: dict[Standing | None, str] = {
    "truncated": ", for a truncated activation",
    "expanded": ", by an expansion about the Gaussian limit",
    "counted": ", by power counting",
    "approximate": ", if its first layer were Gaussian",
}
_INPUTS = {"sphere": "inputs uniform on the sphere", "gaussian": "Gaussian inputs"}
_LAWS = {"gaussian": "Gaussian", "rademacher": "Rademacher", "uniform": "uniform"}


@dataclass(frozen=True, kw_only=True)
class Claim(Result):
    """A result that says how it stands.

    Attributes:
        standing: one of `STANDINGS`, or None in a file that does not say.
        assumptions: what the result rests on, in words, each under the name of its subject, such as `noise`.
    """

    standing: Standing | None = None
    assumptions: dict[str, str] = field(default_factory=dict)

    def _qualified(self, name: str) -> str:
        """A model's name for a headline, with the assumptions that a reader would not take for granted."""
        stated = [words for subject, words in self.assumptions.items() if subject != "moments"]
        unusual = [words for words in stated if not _USUAL.fullmatch(words)]
        return f"{name}, with {in_words(unusual)}," if unusual else name

    @property
    def _caveat(self) -> str:
        """The end of a headline whose numbers are not exact."""
        return _CAVEATS.get(self.standing, "")

    def _claim_blocks(self, subject: str, scaling: Scaling | None = None) -> Iterator[Statement]:
        """The standing and the assumptions in words, which `subject` starts: "These errors are".

        The sizes in `scaling` are typeset as formulas.
        """
        if self.standing is None:
            return
        assumed = typeset(self.assumptions, scaling or {})
        given = f" This assumes {in_words('{}' for _ in assumed)}." if assumed else ""
        yield Statement(f"{{}} {STANDINGS[self.standing]}.{given}", subject, *assumed)


def weakest(standings: Iterable[Standing]) -> Standing:
    """The standing of a claim that rests on all of these."""
    return max(standings, key=list(STANDINGS).index)


def assumptions_of(model: Adapted) -> dict[str, str]:
    """Every option of a model that its name does not show. A study adds its own assumptions, or replaces some.

    >>> from lowdeg import TwoLayer
    >>> from lowdeg.models._adapter import adapt
    >>> in_words(assumptions_of(adapt(TwoLayer("H4", second_layer="gaussian"))).values())
    'inputs uniform on the sphere, Gaussian weights in the readout and no label noise'
    """
    options = model.offer.options
    found = {"inputs": _INPUTS.get(str(model.inputs), "inputs of the given radial law")}
    if law := model.offer.other_weights:
        found["first_layer"] = f"{_LAWS[law]} weights in the first layer"
    if readout := options.get("readout", options.get("second_layer")):
        found["readout"] = _readout_in_words(str(readout))
    if model.noise == 0:
        found["noise"] = "no label noise"
    elif model.noise is not None:
        found["noise"] = f"independent Gaussian label noise of variance {model.noise}"
    functions = model.hidden_layer.functions if model.hidden_layer else []
    if symbols := sorted({str(symbol) for phi in functions for symbol in phi.symbols}):
        found["symbols"] = f"generic values of {', '.join(symbols)}"
    return found


def _readout_in_words(readout: str) -> str:
    if readout in _LAWS:
        return f"{_LAWS[readout]} weights in the readout"
    if readout == "ones":
        return "a readout of ones"
    shown = (
        readout
        if "j" in readout
        else f"({textwrap.shorten(readout.replace(',', ', ').strip(', '), 60, placeholder=' ...')})"
    )
    return f"a readout proportional to {shown}"


def growth_assumptions(scaling: Scaling) -> dict[str, str]:
    """How each size grows with d, in words, as in {"m": "m = d*gamma"}."""
    return {name: str(Equals(name, size)) for name, size in scaling.items()}


def typeset(assumptions: Mapping[str, str], scaling: Scaling) -> list[str | Equals]:
    """The assumptions as the values of a `Text`, with a formula for each that is about a size."""
    return [Equals(name, scaling[name]) if name in scaling else words for name, words in assumptions.items()]


def in_words(items: Iterable[object]) -> str:
    """Join as a sentence does: "1, 2 and 4"."""
    words = list(map(str, items))
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)
