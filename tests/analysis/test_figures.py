from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest

import analysis
from analysis import AnalysisError, plot
from tests.analysis import made_up

LONG = [f"1/((i+{k})*ln(i+{k})*ln(ln(i+{k}))^2)/2.3533/(1+exp(-i/1000))" for k in range(9)]
CROWDED = made_up.SMALL | {"weight": made_up.AWKWARD + LONG, "alpha": LONG[:3], "window": [10]}


def assert_legible(ax):
    figure = ax.figure
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert figure.bbox_inches.contains(*drawn.p0)
    assert figure.bbox_inches.contains(*drawn.p1)
    parts = [*ax.texts, ax.get_legend(), *ax.child_axes]
    parts += ax.get_yticklabels() if ax.yaxis_inverted() else []
    boxes = [part.get_tightbbox() for part in parts if part]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("grid", [made_up.ONE_CELL, made_up.OWN, CROWDED])
def test_nothing_overlaps_or_is_cut_off(grid):
    made = made_up.results(grid, 1e5)
    assert_legible(plot.loss(made, "weight"))
    assert_legible(plot.metric(made, "weight", "scheme"))
    assert_legible(plot.metric(made, "window", "weight"))
    assert_legible(plot.heatmap(made, "weight", "alpha"))
    if grid != made_up.ONE_CELL:
        assert_legible(plot.influence(made))


def test_labels_stay_text(tmp_path):
    with plt.rc_context({"svg.fonttype": "none"}):
        plot.save(plot.loss(made_up.results(CROWDED), "weight"), tmp_path / "loss.svg")
    image = (tmp_path / "loss.svg").read_text()
    assert ">$x^2_i$ costs $5<" in image
    assert ">_a|b &amp; 50%" in image


def test_the_loss_figure_shows_the_bound_without_squashing_the_curves(results):
    ax = plot.loss(results, seed=103, noise=1)
    cell = results.sel(seed=103, noise=1, weight="default", alpha="1/(t+1)", window=10)
    np.testing.assert_array_equal(ax.lines[0].get_ydata()[1:], cell.master_curve[0])
    np.testing.assert_array_equal(ax.lines[3].get_ydata()[1:], cell.partition_curve)
    assert [line[0, 0] for line in ax.collections[0].get_segments()] == [285, 610, 1100, 1750]
    assert ax.get_ylim()[1] < 1.1 * cell.master_loss.max()
    (panel,) = ax.child_axes
    np.testing.assert_allclose(panel.lines[0].get_ydata(), cell.regret_bound + cell.partition_loss)
    assert not plot.loss(results.assign(regret_bound=results.regret_bound * np.inf)).child_axes


def test_each_length_has_its_own_steps_and_partition():
    made = made_up.results(made_up.ONE_CELL | {"length": [2000, 4000]})
    made.coords["step"] = (made.step * made.length // 2000).variable
    lines = plot.loss(made, "length").lines[:4]
    assert [line.get_xdata()[-1] for line in lines] == [2000, 4000, 2000, 4000]
    assert lines[3].get_ydata()[-1] == pytest.approx(made.partition_loss.sel(length=4000).item())


def test_figures_draw_the_tables_numbers_on_the_users_axes(results):
    figure, (left, right) = plt.subplots(1, 2)
    size = figure.get_size_inches().tolist()
    table = analysis.table(results)
    assert plot.heatmap(results, ax=left) is left
    np.testing.assert_array_equal(left.images[0].get_array(), table)
    means, *_ = plot.metric(results, "noise", "scheme", ax=right).containers[0]
    np.testing.assert_array_equal(means.get_ydata(), table.start)
    assert figure.get_size_inches().tolist() == size


def test_missing_cells_are_named(results):
    results = made_up.spoil(results, 2, scheme="start")
    assert "failed" in [text.get_text() for text in plot.heatmap(results).texts]
    assert plot.loss(results).get_legend().get_texts()[0].get_text() == "start (failed)"


@pytest.mark.parametrize("synthetic", [True, False])
def test_a_replayed_cell(synthetic):
    cell = made_up.replayed(900, synthetic)
    series = plot.series(cell.sel(step=slice(100, 400)))
    np.testing.assert_array_equal(series.lines[1].get_ydata(), cell.forecast[100:401])
    assert_legible(series)
    weights = plot.weights(cell)
    drawn = weights.collections[0].get_array()
    np.testing.assert_allclose(drawn.sum(axis=0)[1:], 1, atol=300 * plot.cell.FAINTEST_SHARE)
    assert drawn[:, 220].argmax() == cell.weights[660].argmax("birth") // 3
    assert_legible(weights)


def test_a_caption_names_what_is_unusual_about_a_cell():
    cell = made_up.replayed().assign_attrs(rule="adaptive", lags=0)
    caption = plot.series(cell).get_title("left")
    assert "rule = adaptive" in caption
    assert "lags" not in caption


def test_a_heat_map_puts_numbers_in_order_and_prefers_an_axis_that_varies():
    made = made_up.results(made_up.ONE_CELL | {"window": [100, 25, 50]})
    ax = plot.heatmap(made)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["25", "50", "100"]
    np.testing.assert_array_equal(
        ax.images[0].get_array()[:, 0], made.excess_loss.squeeze()[[1, 2, 0]]
    )


def test_an_empty_figure_is_refused_with_the_seeds_that_would_fill_it(results):
    unfinished = made_up.spoil(results, 0, seed=[101, 104, 105, 106])
    with pytest.raises(AnalysisError, match=r"12 pending\..*Finished seeds: 102, 103\."):
        plot.metric(unfinished)
    with pytest.raises(AnalysisError, match="no finite loss"):
        plot.loss(unfinished)


def test_what_cannot_be_drawn_is_refused(results, tmp_path):
    with pytest.raises(AnalysisError, match="curve_points = 0"):
        plot.loss(made_up.results(points=0))
    with pytest.raises(AnalysisError, match="seed has 30 values"):
        plot.loss(made_up.results(made_up.ONE_CELL | {"seed": list(range(30))}), "seed")
    with pytest.raises(AnalysisError, match=r"simulate\.replay"):
        plot.series(results)
    with pytest.raises(AnalysisError, match="suffix must be png, svg, pdf"):
        plot.save(plot.metric(results), tmp_path / "figure.bmp")
