"""What `thresholds` says about the modes and the degrees that its space leaves out."""

from collections.abc import Iterator, Sequence

from lowdeg.models.activations._limits import MAX_DEGREE
from lowdeg.predictions.exact._problem import Problem
from lowdeg.studies._claim import in_words

_MODES_SOUGHT = 8


def unexamined_modes(problem: Problem) -> list[int]:
    """The first modes of the target that are no root degree of the space."""
    space, layer = problem.space, problem.model.hidden_layer
    roots = set(space.root_degrees)
    if space.chosen:
        roots &= {diagram.degrees[0] for diagram in space.chosen}
    if layer is None:
        passed_over = [] if space.modes is None else [k for k in problem.model.degrees if k and k not in roots]
        if problem.model.offer.theory.expansion:
            parities = {degree % 2 for degree in problem.model.degrees if degree}
            last = max(*roots, *problem.model.degrees, 0)
            return [*passed_over, last + 1 if (last + 1) % 2 in parities else last + 2]
        return passed_over if problem.truncation is None else [*passed_over, problem.truncation + 1]
    target = layer.target
    if target.is_polynomial:
        return [mode for mode in target.modes() if mode not in roots]
    last = max(roots) + _MODES_SOUGHT
    return [mode for mode in target.modes(min(last, MAX_DEGREE)) if mode not in roots] or [last + 1]


def mode_notes(problem: Problem, unexamined: Sequence[int], *, listed: bool) -> Iterator[str]:
    """Sentences on the modes that were not examined or do not exist. `listed`: the user gave degrees or diagrams."""
    if unexamined:
        shown = ", ".join(map(str, unexamined[:_MODES_SOUGHT]))
        goes_on = problem.truncation or problem.model.offer.theory.expansion or len(unexamined) > _MODES_SOUGHT
        shown += ", ..." if goes_on else "."
        instead = ", in place of --degrees or --diagram" if listed else ""
        yield f"Modes not examined: {shown} Choose them as in --modes {unexamined[0]}{instead}."
    if absent := [mode for mode in problem.space.modes or () if mode not in problem.roots()]:
        yield f"As d grows, the target has no part of degree {in_words(absent)}."


def other_degrees_note(label_degree: int) -> str:
    """Powers of the labels hold modes that the activation lacks, so the default degrees may not be the best."""
    return (
        "The default degrees suit plain labels. With these label powers, other degrees can do better. "
        f"--label-degree {label_degree} finds the best of all estimators of this degree in the labels."
    )
