from dataclasses import dataclass

import matplotlib.style
import pytest
from matplotlib import cycler, pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import lowdeg as ld
from lowdeg.display._blocks import Plot
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._result import Result


@dataclass(frozen=True)
class Curves(Result):
    count: int = 1
    top: float = 1
    note: str = ""

    def _title(self):
        return "Curves"

    def _blocks(self):
        yield Plot("errors", self._draw, panels=2)

    def _draw(self, panel: Panel, other: Panel):
        for index in range(self.count):
            panel.line(index, [1, 10], [self.top, 0.5], label=f"theory {index}")
            panel.points(index, [1, 10], [self.top, 0.5], 0.1, capsize=2, label=f"run {index}")
        if panel.guides:
            panel.ax.axhline(0.25, color=GREY, label="floor")
        panel.ax.set(xscale="log", xlabel="n", ylim=(0, 1.1 * self.top))
        panel.note(self.note)
        panel.ax.legend()
        other.line(0, [0, 1], [0, 1])


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def colours(ax):
    bars = [bar.get_color()[0] for bar in ax.collections]
    return {to_hex(colour) for colour in (*(line.get_color() for line in ax.lines), *bars)}


def test_results_share_one_axes_under_the_users_labels_and_options(ax):
    assert Curves().plot(ax=ax, label="mine", color="red", ls="--", lw=3, marker="x") is ax
    line, points, *caps = ax.lines
    assert colours(ax) == {"#ff0000"}
    assert (line.get_linestyle(), line.get_linewidth(), line.get_marker()) == ("--", 3, "None")
    assert (points.get_linestyle(), points.get_marker()) == ("None", "x")
    assert [cap.get_marker() for cap in caps] == ["_", "_"]
    Curves(2, top=5).plot(ax=ax, label="both")
    assert legend(ax) == ["mine", "both, theory 0", "both, theory 1"]
    assert ax.get_ylim() == (0, 5.5)


def test_a_note_stands_once_in_the_legend_also_in_the_users_own(ax):
    for name in ("first", "second"):
        Curves(note="Drawn at a = 1").plot(ax=ax, label=name)
    ax.legend()
    assert sorted(legend(ax)) == ["Drawn at a = 1", "first", "second"]


def test_a_later_result_does_not_crop_an_earlier_one_nor_the_users_next_line(ax):
    Curves(top=5).plot(ax=ax)
    Curves(top=1).plot(ax=ax)
    assert ax.get_ylim() == (0, 5.5)
    ax.plot([1, 2], [20, 30])
    assert ax.get_ylim()[1] >= 30


@pytest.mark.filterwarnings("error")
def test_the_users_texts_scales_and_limits_stay(ax):
    ax.set(xlabel="my samples", yscale="log", xlim=(2, 3))
    Curves().plot(ax=ax)
    assert (ax.get_xlabel(), ax.get_yscale(), ax.get_xlim()) == ("my samples", "log", (2, 3))


def test_curves_take_the_next_colours_of_the_users_style():
    with matplotlib.style.context({"axes.prop_cycle": cycler(color=["#111111", "#222222"]), "lines.linewidth": 5}):
        ax = Curves().plot()
        keys = {to_hex(key.get_color()) for key in ax.get_legend().get_lines()}
        assert colours(ax) == keys == {"#111111", GREY}
        assert colours(ax.figure.axes[1]) == {"#111111"}
        Curves().plot(ax=ax)
    pyplot.close(ax.figure)
    assert colours(ax) == {"#111111", "#222222", GREY}
    assert ax.lines[0].get_linewidth() == 5


def test_curves_of_one_colour_differ_in_their_dashes(ax):
    Curves(2).plot(ax=ax, color="C3")
    assert [line.get_linestyle() for line in ax.lines if line.get_label().startswith("theory")] == ["-", "--"]


@pytest.mark.parametrize("options", [{"colour": "red"}, {"color": "nocolour"}, {"ls": "wavy"}])
def test_a_bad_option_is_refused_before_anything_is_drawn(ax, options):
    with pytest.raises(ld.LowdegError, match="options of a Matplotlib line"):
        Curves().plot(ax=ax, **options)
    assert not ax.has_data()
