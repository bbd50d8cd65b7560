"""The papers' claims, on the experiments that docs/experiments.md shows."""

from benchmarks import experiments
from benchmarks.experiments import darrell, estimators, pentland


def test_the_signal_has_three_parts_and_the_surfaces_four():
    rows = darrell.run_surfaces().rows
    assert [row["parts"] for row in rows] == [3, 4, 4]
    assert all(row["overlap"] > 0.9 and row["error, %"] < 0.5 for row in rows)


def test_the_greedy_rule_oversegments_where_the_relaxed_one_does_not():
    greedy, relaxed, _, default = estimators.run_support_rules().rows
    assert greedy["parts"] > 4
    assert relaxed["parts"] == relaxed["true parts found"] == default["parts"] == 4


def test_the_figure_has_the_same_parts_from_every_view():
    for row in darrell.run_views().rows:
        assert row["true parts found"] >= (8 if row["from"] == "shading" else 9), row


def test_large_parts_enter_first_and_stay():
    for row in darrell.run_entry().rows:
        assert row["level of the largest part"] == 0, row
        assert row["levels used"] >= 3, row
        assert row["rank correlation of size and level"] < -0.6, row


def test_the_parts_are_stable_over_five_to_one_in_each_constant():
    for row in pentland.run_constants().rows:
        assert 8 <= row["true parts found"] <= row["parts"] <= 11, row


def test_72_patterns_are_enough():
    _, fitted, plain = pentland.run_banks().rows
    assert fitted["patterns an octave"] == plain["patterns an octave"] == 72
    assert fitted["true parts found"] >= 9
    assert plain["true parts found"] >= 7


def test_the_description_is_as_short_with_continuation_as_without():
    for row in darrell.run_continuation().rows:
        assert row["with"] <= 1.03 * row["without"] < row["raw"] / 2, row


def test_the_command_prints_tables_and_rewrites_the_page(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(experiments, "EXPERIMENTS", (darrell.run_surfaces,))
    page = tmp_path / "page.md"
    page.write_text("Before\n\n<!-- surfaces -->\n\n| stale |\n\nAfter\n")
    experiments.main(["--page", str(page)])
    table = capsys.readouterr().out.split("\n\n")[-1]
    assert "| four surfaces  | 4 " in table
    assert page.read_text() == f"Before\n\n<!-- surfaces -->\n\n{table}\nAfter\n"
    assert (tmp_path / "images/experiments/surfaces.png").read_bytes().startswith(b"\x89PNG")
