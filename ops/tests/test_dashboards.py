"""The metrics, the alert rules and the dashboards. test_faults.py has the alerts at work."""

import json
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import ROOT, SAMPLE_FRAMES, THRESHER, Processes, Stand, free_address, get, run, wait_until
from prometheus import CONFIGURATION, Prometheus

DASHBOARDS = sorted((ROOT / "ops/grafana/dashboards").glob("*.json"))
RULES = (CONFIGURATION / "rules.yml").read_text()
RUN_BOOK = (ROOT / "docs/monitoring.md").read_text()
REFERENCE_NAME = 'a "good"\\run}.mid'
Watched = tuple[Prometheus, list[str]]


@pytest.fixture(scope="module")
def watched(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Watched]:
    """A node and its collector. The node has a problem, so that the panels of problems have something to show."""
    folder, link = tmp_path_factory.mktemp("farm"), free_address()
    run(THRESHER, "simulate", folder / "beam", "--preset", "pixels", "--frames", SAMPLE_FRAMES)
    beam, reference = folder / "beam.chunks", folder / REFERENCE_NAME
    raw = ("--preset", "pixels", "--sensors", folder / "beam.sensors.csv")
    run(THRESHER, "replay", beam, *raw, "--out", reference)
    with Processes() as processes:
        collector = processes.serve(folder / "collector", "collect", "--listen", link, "--out", folder / "kept")
        stand = Stand(processes, folder, *raw, "--collector", link, "--reference", reference, "--next", free_address())
        stand.play(beam)
        members = [stand.node.address, collector.address]
        prometheus = Prometheus(processes, folder, {"farm": members})
        ready = "job:thresher_tracks_per_frame:ratio and on () min(count_over_time(thresher_problem_info[1m])) > 2"
        wait_until("enough scrapes", lambda: prometheus.query(ready))
        yield prometheus, members


def test_the_rules_pass_their_unit_tests() -> None:
    assert "SUCCESS" in run("promtool", "test", "rules", CONFIGURATION / "rules.test.yml")


def test_every_alert_has_a_unit_test_and_a_run_book_entry() -> None:
    alerts = set(re.findall(r"alert: (\w+)", RULES))
    assert alerts == set(re.findall(r'alertname="(\w+)"', (CONFIGURATION / "rules.test.yml").read_text()))
    assert alerts == set(re.findall(r"`(Thresher\w+)`", RUN_BOOK))


def test_every_kind_has_a_run_book_entry_with_the_severity_of_its_code_and_its_alert() -> None:
    source = "".join(path.read_text() for path in (ROOT / "node/src").rglob("*.rs"))
    kinds = {
        (kind, severity.lower()) for kind, severity in re.findall(r'name: "(\w+)",\s+severity: Severity::(\w+)', source)
    }
    assert kinds == set(re.findall(r"^\| `(\w+)` \| (info|warning|critical) \|", RUN_BOOK, re.MULTILINE))
    of_alerts = set(re.findall(r'\{kind="(\w+)"\}.*\n(?:.*for:.*\n)?.*severity: (\w+)', RULES))
    assert len(of_alerts) > 10 and of_alerts <= kinds


def test_metrics_follow_the_conventions(watched: Watched) -> None:
    for member in watched[1]:
        metrics = get(f"http://{member}/metrics")
        assert all(line.startswith(("thresher_", "#")) for line in metrics.splitlines())
        assert run("promtool", "check", "metrics", stdin=metrics) == ""


def test_a_file_name_stays_text_in_a_label(watched: Watched) -> None:
    assert [Path(file).name for file in watched[0].labels("thresher_reference_info", "file")] == [REFERENCE_NAME]


def test_a_problem_that_the_collector_repeats_fires_one_alert(watched: Watched) -> None:
    prometheus, members = watched
    assert prometheus.labels('thresher_problem{kind="link_down"} == 1', "instance") == set(members)
    assert [alert["metric"]["instance"] for alert in prometheus.query('ALERTS{kind="link_down"}')] == members[:1]


@pytest.mark.parametrize("path", DASHBOARDS, ids=lambda path: path.stem)
def test_every_dashboard_query_returns_data(watched: Watched, path: Path) -> None:
    prometheus, members = watched
    text = path.read_text().replace("$job", "thresher-farm").replace("$instance", members[0])
    dashboard = json.loads(text.replace("$__rate_interval", "20s").replace("$__range", "1h"))
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [re.sub(r"label_values\((.*), \w+\)", r"\1", one["query"]) for one in dashboard["templating"]["list"]]
    assert len(queries) > 10 and sum("thresher_problem" in query for query in queries) == 2
    for query in queries:
        values = [float(series["value"][1]) for series in prometheus.query(query)]
        assert values and all(map(math.isfinite, values)), query


def test_dashboards_fit_the_grafana_schema_and_a_misspelt_field_does_not(tmp_path: Path) -> None:
    (tmp_path / "node_modules").symlink_to(os.environ["NODE_MODULES"])

    def check(dashboards: str) -> None:
        source = tmp_path / "check.ts"
        source.write_text(f'import {{ Dashboard }} from "@grafana/schema";\nconst all: Dashboard[] = [{dashboards}];')
        run(tmp_path / "node_modules/.bin/tsc", "--strict", "--noEmit", "--skipLibCheck", source)

    assert len(DASHBOARDS) == 3
    dashboards = ",".join(path.read_text() for path in DASHBOARDS)
    check(dashboards)
    with pytest.raises(AssertionError, match="gridPosition"):
        check(dashboards.replace("gridPos", "gridPosition", 1))
