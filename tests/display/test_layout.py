"""Figures are legible in a paper's column, in lowdeg's own files and on a user's axes of that width."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import lowdeg as ld
from lowdeg.display._blocks import Plot, opened
from lowdeg.display._plots import draw, style

STORED = Path(__file__).parents[1] / "released" / "8853675" / "results"


def pixels(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[::-1, :, :3]


def assert_legible(figure):
    """Read off the rendered picture, so that this does not share the geometry that places the legend."""
    picture = pixels(figure)
    assert figure.get_figwidth() == 3.4
    for text in filter(Text.get_text, figure.findobj(Text)):
        is_script = "$" in text.get_text() and any(mark in text.get_text() for mark in "^_")
        assert text.get_fontsize() * (0.7 if is_script else 1) >= 7, text
    assert all((edge == 255).all() for edge in (picture[0], picture[-1], picture[:, 0], picture[:, -1]))
    figure.set_layout_engine("none")
    boxes = [ax.get_legend().get_window_extent() for ax in figure.axes if ax.get_legend()]
    for ax in figure.axes:
        ax.grid(visible=False)
        if ax.get_legend():
            ax.get_legend().set_visible(False)
    bare = pixels(figure)
    for box in boxes:
        assert figure.bbox.count_contains(box.corners()) == 4
        left, bottom, right, top = map(round, box.padded(-1).extents)
        assert (bare[bottom:top, left:right] == 255).all()


def assert_legible_everywhere(result):
    for plot in (block for block in opened(result._shown()[1]) if isinstance(block, Plot)):
        with style():
            assert_legible(draw(plot))
        for layout in (None, "constrained"):
            figure = Figure(figsize=(3.4, 2.5), layout=layout)
            result.plot(plot.name, ax=figure.subplots())
            assert_legible(figure)


def test_a_staircase_is_legible_in_a_column():
    assert_legible_everywhere(ld.load(STORED / "thresholds.json"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bayes", "bound", "hierarchical", "learn", "mmse", "phases", "simulate", "tradeoff"])
def test_other_figures_are_legible_in_a_column(name):
    assert_legible_everywhere(ld.load(STORED / f"{name}.json"))


@pytest.mark.parametrize("model", ["relu", "H1 + H3/20", ld.TwoLayer("relu", noise=1)], ids=str)
def test_a_small_step_is_seen_and_named(model):
    result = ld.thresholds(model, order=1)
    ax = result.plot(ax=Figure(figsize=(3.4, 2.5)).subplots())
    heights = ax.transData.transform(ax.lines[0].get_xydata())[:-1, 1] * 72 / ax.figure.dpi
    assert min(-np.diff(heights)) > 1.5
    assert {f"mode {step.mode}" for step in result.steps} <= {text.get_text() for text in ax.texts}


def test_each_shade_has_its_colour_in_the_legend():
    ax = ld.phases("H2 + H4").plot(ax=Figure().subplots())
    picture = pixels(ax.figure)
    legend = ax.get_legend()
    keys = {text.get_text(): key for text, key in zip(legend.get_texts(), legend.legend_handles, strict=True)}
    for name, point in (("mode 2 impossible", (2.2, 1.2)), ("mode 4 impossible", (2.2, 3.2))):
        x, y = map(round, ax.transData.transform(point))
        assert picture[y, x] / 255 == pytest.approx(keys[name].get_facecolor()[:3], abs=0.01)
