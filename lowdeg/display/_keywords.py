"""Notes name options as the command line does. In Python they are shown as keywords."""

import copy
import re
from collections.abc import Mapping

from lowdeg.display._blocks import Block, Details, Text

_FLAG = re.compile(r"(?<!\S)--(?P<name>[a-z-]+)(?: (?P<number>\d+)| \(\S+ in Python\))?")
_KEYWORDS = {"diagram": "diagrams"}


def with_keywords(block: Block, parameters: Mapping[str, object]) -> Block:
    """The block, with each flag that sets one of these parameters spelt as its keyword.

    >>> with_keywords(Text("Try --label-degree 3 or --force, not --x."), {"label_degree": None, "force": False}).text
    'Try label_degree=3 or force=True, not --x.'
    """

    def keyword(flag: re.Match[str]) -> str:
        name = _KEYWORDS.get(flag["name"], flag["name"].replace("-", "_"))
        if name not in parameters:
            return flag[0]
        if isinstance(parameters[name], bool):
            return f"{name}=True"
        return f"{name}={flag['number']}" if flag["number"] else name

    block = copy.copy(block)
    if isinstance(block, Text):
        block.parts = tuple(_FLAG.sub(keyword, part) if isinstance(part, str) else part for part in block.parts)
    elif isinstance(block, Details):
        block.blocks = tuple(with_keywords(inner, parameters) for inner in block.blocks)
    return block
