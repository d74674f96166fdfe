"""The shipped configuration in a real Prometheus, which watches one small farm for each kind of fault."""

import json
import math
import os
import re
import shutil
import socket
import urllib.error
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from harness import ROOT, THRESHER, Processes, Word, free_address, get, run, wait_until

CONFIGURATION = ROOT / "ops/prometheus"
DASHBOARDS = sorted((ROOT / "ops/grafana/dashboards").glob("*.json"))
# Longer than any rule takes to fire, but for that on disks.
WATCH_SECONDS = 75


@dataclass
class Watched:
    prometheus: str
    healthy: list[str]

    def query(self, expression: str) -> list[dict[str, Any]]:
        answer = json.loads(get(f"http://{self.prometheus}/api/v1/query?query={urllib.parse.quote(expression)}"))
        return list(answer["data"]["result"])

    def fired(self, farm: str) -> set[str]:
        """At any time since the start."""
        alerts = self.query(f'last_over_time(ALERTS{{job="thresher-{farm}", alertstate="firing"}}[1h])')
        return {alert["metric"]["alertname"] for alert in alerts}


@pytest.fixture(scope="module")
def watched(tmp_path_factory: pytest.TempPathFactory, beam: Path, reference: Path) -> Iterator[Watched]:
    folder = tmp_path_factory.mktemp("farms")
    for name, fault in {"ladder": ["--dead", "3:5"], "layer": ["--dead", "2"], "noise": ["--rate", "0"]}.items():
        run(THRESHER, "simulate", folder / name, "--frames", 40_000, *fault)

    with Processes() as processes:

        def node(name: str, chunks: Path | None, *flags: Word) -> str:
            ring = folder / f"{name}.ring"
            store = () if "--collector" in flags else ("--out", folder / f"{name}-kept")
            common = ("--ring", ring, "--slots", 8, "--threads", 1, "--reference", reference)
            address, _ = processes.serve("run", *common, *store, *flags)
            if chunks:
                processes.start(THRESHER, "feed", chunks, "--ring", ring, "--loop", "--frames-per-second", 20_000)
            return address

        link = free_address()
        collector, _ = processes.serve("collect", "--listen", link, "--out", folder / "collected")
        silent = "{}:{}".format(*processes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname())
        farms = {
            "healthy": [node("healthy", beam, "--collector", link), collector],
            "ladder": [node("ladder", folder / "ladder.chunks")],
            "layer": [node("layer", folder / "layer.chunks")],
            "sign": [node("sign", beam, "--set", "detector.field_tesla=1")],
            "weak": [node("weak", beam, "--set", "detector.field_tesla=-0.95")],
            "noise": [node("noise", folder / "noise.chunks")],
            "idle": [node("idle", None)],
            "stuck": [node("stuck", beam, "--collector", silent)],
        }
        etc = shutil.copytree(CONFIGURATION, folder / "etc")
        (etc / "thresher").mkdir()
        targets = [{"targets": members, "labels": {"job": f"thresher-{farm}"}} for farm, members in farms.items()]
        (etc / "thresher/farms.json").write_text(json.dumps(targets))
        watched = Watched(free_address(), farms["healthy"])
        processes.start(
            "prometheus",
            f"--config.file={etc}/prometheus.yml",
            f"--storage.tsdb.path={folder}/series",
            f"--web.listen-address={watched.prometheus}",
            "--log.level=warn",
        )
        long_enough = f"min(count_over_time(thresher_build_info[1h])) > {WATCH_SECONDS / 5}"
        wait_until("enough scrapes", lambda: watched.query(long_enough), 3 * WATCH_SECONDS)
        assert len(watched.query("up == 1")) == sum(map(len, farms.values()))
        yield watched


def test_the_rules_pass_their_unit_tests() -> None:
    assert "SUCCESS" in run("promtool", "test", "rules", CONFIGURATION / "rules.test.yml")


def test_every_alert_has_a_unit_test_and_a_run_book_entry() -> None:
    alerts = set(re.findall(r"alert: (\w+)", (CONFIGURATION / "rules.yml").read_text()))
    assert alerts == set(re.findall(r'alertname="(\w+)"', (CONFIGURATION / "rules.test.yml").read_text()))
    assert alerts == set(re.findall(r"^\| `(Thresher\w+)`", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE))


def test_metrics_follow_the_conventions(watched: Watched) -> None:
    for member in watched.healthy:
        metrics = get(f"http://{member}/metrics")
        assert all(line.startswith(("thresher_", "#")) for line in metrics.splitlines())
        assert run("promtool", "check", "metrics", stdin=metrics) == ""


def test_a_file_name_stays_text_in_a_label(watched: Watched, reference: Path) -> None:
    assert {series["metric"]["file"] for series in watched.query("thresher_reference_info")} == {str(reference)}


def test_a_healthy_beam_fires_no_alert(watched: Watched) -> None:
    assert watched.fired("healthy") == set()


def test_no_beam_fires_one_alert_with_or_without_frames(watched: Watched) -> None:
    assert watched.fired("noise") == {"ThresherBeamOff"}
    assert watched.fired("idle") == {"ThresherNoFrames"}


def test_a_dead_ladder_fires_its_alert_for_its_layer(watched: Watched) -> None:
    assert watched.fired("ladder") == {"ThresherDeadRegion"}
    assert [alert["metric"]["layer"] for alert in watched.query('ALERTS{alertname="ThresherDeadRegion"}')] == ["3"]


def test_a_blind_filter_fires_its_alerts(watched: Watched) -> None:
    assert "ThresherWrongChargeRatio" in watched.fired("sign")
    assert {"ThresherSilentLayer", "ThresherFewTracks"} <= watched.fired("layer")


def test_a_collector_that_does_not_answer_fills_the_ring_and_fails_healthz(watched: Watched) -> None:
    assert watched.fired("stuck") == {"ThresherLinkDown", "ThresherRingFilling", "ThresherNoFrames"}
    assert get(f"http://{watched.healthy[0]}/healthz") == "ok\n"
    with pytest.raises(urllib.error.HTTPError, match="503"):
        get("http://{instance}/healthz".format(**watched.query('up{job="thresher-stuck"}')[0]["metric"]))


def test_a_field_that_is_five_per_cent_off_departs_from_the_reference(watched: Watched) -> None:
    assert watched.fired("weak") == {"ThresherMomentumEdgeShifted", "ThresherUnlikeReference"}


@pytest.mark.parametrize("path", DASHBOARDS, ids=lambda path: path.stem)
def test_every_dashboard_query_returns_data(watched: Watched, path: Path) -> None:
    text = path.read_text().replace("$job", "thresher-healthy").replace("$instance", watched.healthy[0])
    dashboard = json.loads(text.replace("$__rate_interval", "20s"))
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [re.sub(r"label_values\((.*), \w+\)", r"\1", one["query"]) for one in dashboard["templating"]["list"]]
    assert len(queries) > 10
    for query in queries:
        values = [float(series["value"][1]) for series in watched.query(query)]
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
