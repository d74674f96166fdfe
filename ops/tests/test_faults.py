"""Each fault, from its start to its end: in the node's list, in its log, and in a real Prometheus.

They are staged a few at a time, each on a small farm of its own that has had two million good frames.
"""

import functools
import re
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from harness import SAMPLE_FRAMES, THRESHER, Member, Processes, Stand, Word, free_address, run, wait_until
from numpy.typing import NDArray
from prometheus import Prometheus

PROMISED_SECONDS = 30
# More farms than this would leave two slow cores behind, and every ring would fill.
AT_ONCE = 4
Words = NDArray[np.uint32]
ALERTS = {
    "beam_off": "ThresherBeamOff",
    "damaged_data": "ThresherDamagedData",
    "data_lost": "ThresherDataLost",
    "dead_region": "ThresherDeadRegion",
    "few_tracks": "ThresherFewTracks",
    "field_sign": "ThresherWrongChargeRatio",
    "hot_region": "ThresherHotRegion",
    "kept_bytes_high": "ThresherKeptBytesHigh",
    "link_down": "ThresherLinkDown",
    "mixed_settings": "ThresherMixedConfigurations",
    "momentum_edge_shifted": "ThresherMomentumEdgeShifted",
    "no_frames": "ThresherNoFrames",
    "node_down": "ThresherNodeDown",
    "ring_filling": "ThresherRingFilling",
    "silent_layer": "ThresherSilentLayer",
    "stalled": "ThresherNoFrames",
    "unlike_reference": "ThresherUnlikeReference",
}
# The kinds that each fault must raise. It may raise no others.
FAULTS = {
    "none": set(),
    "sign": {"field_sign"},
    "weak_field": {"momentum_edge_shifted", "unlike_reference"},
    "dead_layer": {"silent_layer", "few_tracks"},
    "ladder_and_pixel": {"dead_region", "hot_region"},
    "no_beam": {"beam_off"},
    "damage": {"damaged_data", "kept_bytes_high"},
}
FAULTS_OF_THE_FLOW = {
    "no_feed": {"no_frames"},
    "overrun": {"data_lost"},
    "stuck_collector": {"link_down", "ring_filling", "stalled"},
    "killed_node": {"node_down"},
    "odd_node": {"mixed_settings"},
}
CASES = {f"points-{fault}": kinds for fault, kinds in (FAULTS | FAULTS_OF_THE_FLOW).items()}
CASES |= {f"pixels-{fault}": kinds for fault, kinds in FAULTS.items()}
CASES["pixels-damage"] = FAULTS["damage"] | {"unknown_sensor", "wrong_layer", "late_stamp"}
CASES["pixels-dead_layer"] = FAULTS["dead_layer"] | {"low_hit_efficiency"}
CASES["pixels-flipped"] = {"wrong_geometry"}
DEAD_LADDER = re.compile(r"layer 3 has \d+ dead sensors: ladder 5 \(phi 6\d°\), sensors")


class Samples:
    """Good and bad data of one selection."""

    def __init__(self, folder: Path, selection: str) -> None:
        folder.mkdir()
        self.folder, self.is_raw = folder, selection == "pixels"
        self.preset = ("--preset", "pixels") if self.is_raw else ()
        self.good = self.simulate("good")
        self.flags: tuple[Word, ...] = self.preset + (("--sensors", folder / "good.sensors.csv") if self.is_raw else ())
        self.reference = folder / "reference.mid"
        run(THRESHER, "replay", self.simulate("earlier", "--seed", 2), *self.flags, "--out", self.reference)
        self.bad = {
            "dead_layer": self.simulate("layer", "--dead", "2"),
            "ladder_and_pixel": self.edit(self.simulate("ladder", "--dead", "3:5"), self.heat),
            "no_beam": self.simulate("noise", "--rate", 0),
            "damage": self.edit(self.good, self.damage),
        }
        if self.is_raw:
            self.bad["flipped"] = self.edit(self.simulate("flipped"), self.flip)

    def simulate(self, name: str, *flags: Word) -> Path:
        run(THRESHER, "simulate", self.folder / name, "--frames", SAMPLE_FRAMES, *self.preset, *flags)
        return self.folder / f"{name}.chunks"

    def edit(self, source: Path, change: Callable[[Words, Words], None]) -> Path:
        """`change` gets a chunk's hits, and the place of each frame's first hit in layer 1."""
        groups, words = (5, 2) if self.is_raw else (4, 3)
        chunks = np.fromfile(source, np.uint32).reshape(-1, (2 << 20) // 4)
        for chunk in chunks:
            starts = chunk[-2 : -3 - groups * int(chunk[-1]) : -1]
            first, end = starts[1::groups], starts[2::groups]
            change(chunk[: words * starts[-1]].reshape(-1, words), first[first < end])
        chunks.tofile(source.with_suffix(".edited.chunks"))
        return source.with_suffix(".edited.chunks")

    def heat(self, hits: Words, places: Words) -> None:
        ladder_2_sensor_3 = (1 << 10 | 2 << 5 | 3) << 16 | 0x8080 if self.is_raw else None
        point = np.array([9.2, 28.2, 10], np.float32).view(np.uint32)
        hits[places[::4], : 1 if self.is_raw else 3] = ladder_2_sensor_3 or point

    def flip(self, hits: Words, _: Words) -> None:
        hits[hits[:, 0] >> 27 == 1, 0] ^= 0xFF00

    def damage(self, hits: Words, places: Words) -> None:
        if self.is_raw:
            hits[places[0::30], 0] |= 31 << 21
            hits[places[10::30], 0] &= (1 << 26) - 1
            hits[places[20::30], 1] |= 0xFF
        else:
            hits[places[::10]] = 0xFFFF_FFFF


@dataclass
class Farm:
    fault: str
    samples: Samples
    stand: Stand
    collector: Member | None
    # What it raised, and how long that took to show everywhere and to clear everywhere.
    raised: set[str] = field(default_factory=set)
    seconds: list[float] = field(default_factory=list)
    texts: str = ""

    @property
    def witness(self) -> Member:
        return self.collector if self.collector and self.fault != "stuck_collector" else self.stand.node

    def stage(self) -> Callable[[], object]:
        """Begins the fault, and returns what ends it."""
        stand, good = self.stand, self.samples.good
        match self.fault, self.collector:
            case "sign" | "weak_field", _:
                stand.reload(f"detector.field_tesla = {1 if self.fault == 'sign' else -0.95}")
                return lambda: stand.reload("detector.field_tesla = -1")
            case "no_feed", _:
                stand.interrupt()
            case "overrun", _:
                stand.play(good, "--free-running")
                # A producer changes its pace only once the node has emptied the ring.
                wait_until("the new run", lambda: any(stand.folder.glob(f"kept/run{stand.runs:06}-*")))
                stand.node.process.send_signal(signal.SIGSTOP)
                time.sleep(3)
                stand.node.process.send_signal(signal.SIGCONT)
            case "stuck_collector", Member(process=collector):
                collector.send_signal(signal.SIGSTOP)
                return lambda: collector.send_signal(signal.SIGCONT)
            case "killed_node", _:
                stand.node.process.kill()
                return stand.restart
            case "odd_node", _:
                odd = ("--collector", stand.command[stand.command.index("--collector") + 1], "--preset", "thesis")
                return stand.processes.start(THRESHER, "run", "--listen", free_address(), *odd).kill
            case fault, _ if fault in self.samples.bad:
                stand.play(self.samples.bad[fault])
        return lambda: stand.play(good)


def build(processes: Processes, folder: Path, fault: str, samples: Samples) -> Farm:
    folder.mkdir()
    (folder / "settings.toml").write_text("detector.field_tesla = -1")
    flags, collector = [*samples.flags, "--config", folder / "settings.toml"], None
    if fault in ("none", "weak_field"):
        flags += ["--reference", samples.reference]
    if fault in ("none", "ladder_and_pixel", "stuck_collector", "killed_node", "odd_node"):
        link = free_address()
        collector = processes.serve(folder / "collector", "collect", "--listen", link, "--out", folder / "kept")
        flags += ["--collector", link]
    return Farm(fault, samples, Stand(processes, folder, *flags), collector)


def follow(name: str, farm: Farm, prometheus: Prometheus) -> Farm:
    def seen() -> list[set[str]]:
        firing = prometheus.labels(f'ALERTS{{job="thresher-{name}", alertstate="firing"}}', "alertname")
        return [
            farm.witness.problems(),
            prometheus.labels(f'thresher_problem{{job="thresher-{name}"}} == 1', "kind"),
            firing,
        ]

    def is_raised() -> bool:
        alerts = {ALERTS.get(kind, "ThresherProblem") for kind in CASES[name]}
        everywhere = zip([CASES[name], CASES[name], alerts], seen(), strict=True)
        return all(wanted <= found for wanted, found in everywhere)

    wait_until(f"{name} to be well", lambda: not any(seen()))
    known, logged, began = len(farm.witness.view()["problems"]), len(farm.witness.log.read_text()), time.monotonic()
    mend = farm.stage()
    wait_until(f"{name} to be raised", is_raised)
    if farm.fault == "ladder_and_pixel":
        # Its sensors are found one by one, and the first alone raises the problem.
        wait_until(f"{name} to be named", lambda: DEAD_LADDER.search(str(farm.witness.view()["problems"])))
    farm.seconds.append(time.monotonic() - began)
    farm.texts = str(farm.witness.view()["problems"])
    time.sleep(0 if CASES[name] else PROMISED_SECONDS)
    began = time.monotonic()
    mend()
    wait_until(f"{name} to clear", lambda: not any(seen()))
    farm.seconds.append(time.monotonic() - began)
    problems = farm.witness.view()["problems"]
    farm.raised = {problem["kind"] for problem in problems[: len(problems) - known]}
    farm.texts += farm.witness.log.read_text()[logged:]
    return farm


def names_of(selection: str) -> list[str]:
    return [name for name in CASES if name.startswith(selection)]


@pytest.fixture(scope="module")
def followed(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Farm]:
    @functools.cache
    def samples_of(selection: str) -> Samples:
        return Samples(tmp_path_factory.mktemp(selection) / "samples", selection)

    @functools.cache
    def follow_group(selection: str, group: int) -> dict[str, Future[Farm]]:
        folder, samples = tmp_path_factory.mktemp(selection), samples_of(selection)
        names = names_of(selection)[group * AT_ONCE :][:AT_ONCE]
        with Processes() as processes, ThreadPoolExecutor(len(names)) as pool:
            farms = {name: build(processes, folder / name, name.partition("-")[2], samples) for name in names}
            list(pool.map(lambda farm: farm.stand.rush(samples.good), farms.values()))
            for farm in farms.values():
                farm.stand.play(samples.good)
            members = {
                name: [one.address for one in (farm.stand.node, farm.collector) if one] for name, farm in farms.items()
            }
            prometheus = Prometheus(processes, folder, members)
            return {name: pool.submit(follow, name, farm, prometheus) for name, farm in farms.items()}

    def follow_one(name: str) -> Farm:
        selection = name.partition("-")[0]
        return follow_group(selection, names_of(selection).index(name) // AT_ONCE)[name].result()

    return follow_one


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_raised_and_cleared_in_time_and_logged_once(followed: Callable[[str], Farm], name: str) -> None:
    farm = followed(name)
    print(f"{name}: raised in {farm.seconds[0]:.0f} s, cleared in {farm.seconds[1]:.0f} s")
    assert farm.raised == CASES[name]
    assert max(farm.seconds) < PROMISED_SECONDS
    assert sorted(re.findall(r"problem (\w+):", farm.texts)) == sorted(CASES[name])
    assert sorted(re.findall(r"problem (\w+) .*has ended", farm.texts)) == sorted(CASES[name])


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("ladder_and_pixel")])
def test_the_collector_names_the_ladder_and_the_sensor(followed: Callable[[str], Farm], name: str) -> None:
    assert DEAD_LADDER.search(followed(name).texts)
    assert re.search(r"layer 1 has 1 hot sensor: ladder 2 \(phi 7\d°\), sensor 3\b", followed(name).texts)
