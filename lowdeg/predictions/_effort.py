"""How long the exact engine will take, estimated before any diagram is listed."""

import math
from typing import Any

from lowdeg._errors import too_large
from lowdeg.bases._graphs import log10_graph_count
from lowdeg.bases._space import Space, rough
from lowdeg.models._cumulants import cumulants_of

_MAX_SECONDS = 1800


def check_effort(model: Any, space: Space, *, force: bool) -> float:
    """Estimate the seconds on one core, and refuse past the limit."""
    options = cumulants_of(model).point_degrees(max(*space.label_powers, 1))
    points = 2 * space.order
    terms = points * math.log10(len(options)) + log10_graph_count([sum(options) / len(options)] * points)
    seconds = terms - 4 + points / 2 * math.log10(len(space.degrees)) + 2 * math.log10(1 + max(options) / 4)
    if seconds > math.log10(_MAX_SECONDS) and not force:
        raise too_large(f"This would take about {rough(seconds)} seconds", "Lower --order")
    return float(10 ** min(seconds, 300))
