//! A chain and its collector on loopback, with members killed and frozen.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use thresher_layout::ring::word;

use crate::bench::{Bench, JUDGE, beam, chunks_in};
use crate::loopback::own_host;
use crate::process::{Ended, Process, wait_until};

pub const PASSES: u64 = 15;

pub struct Farm {
    /// The nodes in order, and then the collector.
    pub members: Vec<Process>,
    commands: Vec<String>,
    /// How often a run repeats the sample.
    pub passes: u64,
    pub bench: Bench,
}

impl Farm {
    fn start(nodes: usize) -> Self {
        Self::on(Bench::new(), nodes, "")
    }

    /// The reference backend takes several times as long over a frame of raw hits, so the runs are shorter.
    pub fn of_pixels(collector_flags: &str) -> Self {
        Self { passes: 4, ..Self::on(Bench::of_pixels(), 3, collector_flags) }
    }

    pub fn on(bench: Bench, nodes: usize, collector_flags: &str) -> Self {
        let host = own_host();
        bench.write("secret", "what the whole farm knows\n");
        let address = |place: usize| format!("{host}:{}", 7000 + place);
        let successors = |place: usize| (place + 1..nodes).take(2);
        let node = |place| {
            let input =
                if place == 0 { "--ring ring".into() } else { format!("--listen {}", address(place)) };
            let next: String = successors(place).map(|next| format!(" --next {}", address(next))).collect();
            // The slowest backend, so that the head cannot do it all.
            format!("run {input}{next} --collector {} --backend reference {JUDGE}", address(nodes))
        };
        let collector =
            format!("collect --listen {} --out live --summary live.json {collector_flags}", address(nodes));
        let commands: Vec<_> = (0..nodes)
            .map(node)
            .chain([collector])
            .map(|command| command + " --secret-file secret")
            .collect();
        let mut members: Vec<_> = commands.iter().map(|command| bench.start(command)).collect();
        for (place, node) in members[..nodes].iter_mut().enumerate() {
            node.await_logs("is up", successors(place).count() + 1);
        }
        Self { members, commands, passes: PASSES, bench }
    }

    pub fn feed(&self, run: u32) -> Process {
        self.bench.start(&format!("feed {} --ring ring --run {run}", beam(self.passes)))
    }

    /// Starts a feed, and signals a member when that is under way.
    pub fn upset(&self, member: usize, signal: Signal) -> Process {
        let feed = self.feed(1);
        self.bench.await_released(self.bench.chunks_in(1));
        self.members[member].signal(signal);
        assert!(
            self.bench.ring_word(word::PUBLISHED) < self.bench.chunks_in(self.passes),
            "it must happen within the feed"
        );
        feed
    }

    pub fn restart(&mut self, member: usize) {
        self.members[member].kill();
        self.members[member] = self.bench.start(&self.commands[member]);
    }

    /// Waits until the node before this one has it back, after whatever happened to it.
    pub fn await_return(&mut self, node: usize) {
        let (before, name) = (&self.members[node - 1], format!(":{} is ", 7000 + node));
        wait_until("the link to come back", || before.log().rsplit(&name).next().unwrap().starts_with("up"));
    }

    /// Stops all, and checks the collector against a replay. Returns what each member printed.
    fn check(&mut self, runs: &[u32]) -> Vec<Ended> {
        let mut ended: Vec<_> = self.members.iter_mut().map(|member| member.stop().ok()).collect();
        assert!(!ended.pop().unwrap().log.contains("incomplete"));
        let runs: Vec<_> = runs.iter().map(|&run| (run, self.passes)).collect();
        self.bench.kept("live", "live.json").sorted().assert_equals(&self.bench.offline(&runs).sorted());
        ended
    }
}

#[test]
fn a_chain_of_three_or_twelve_keeps_what_a_replay_keeps_and_every_node_works() {
    for nodes in [3, 12] {
        let mut farm = Farm::start(nodes);
        farm.feed(1).wait().ok();
        let judged: Vec<_> = farm.check(&[1]).iter().map(|node| node.total("chunks")).collect();
        assert!(judged.iter().all(|&chunks| chunks > 0), "{judged:?}");
        // A time-out on a busy machine can repeat a chunk, and histograms then count it twice.
        let verdicts = |name| farm.bench.histograms(name).last().unwrap().entries();
        let repeats = judged.iter().sum::<u64>() > chunks_in(PASSES);
        assert!(verdicts("live") == verdicts("offline.mid") || repeats);
    }
}

#[test]
fn a_dead_middle_or_last_node_is_skipped_and_taken_back() {
    for node in [1, 2] {
        let mut farm = Farm::start(3);
        farm.upset(node, Signal::KILL).wait().ok();
        farm.members[node - 1].await_log(&format!(":{} is down", 7000 + node));
        farm.restart(node);
        farm.await_return(node);
        farm.feed(2).wait().ok();
        assert!(farm.check(&[1, 2])[node].total("chunks") > 0);
    }
}

#[test]
fn the_head_or_the_collector_is_killed_and_restarted() {
    for member in [0, 3] {
        let mut farm = Farm::start(3);
        let mut feed = farm.upset(member, Signal::KILL);
        sleep(Duration::from_millis(300));
        assert!(feed.is_running(), "back-pressure must reach the producer");
        farm.restart(member);
        feed.wait().ok();
        farm.check(&[1]);
    }
}

#[test]
fn any_member_of_a_chain_on_raw_hits_is_killed_and_restarted() {
    for member in 0..4 {
        let mut farm = Farm::of_pixels("");
        let mut feed = farm.upset(member, Signal::KILL);
        farm.restart(member);
        feed.wait().ok();
        farm.check(&[1]);
        farm.bench.run("replay live --compare").ok();
    }
}

#[test]
fn a_frozen_node_is_skipped_and_taken_back() {
    let mut farm = Farm::start(3);
    farm.upset(1, Signal::STOP).wait().ok();
    farm.members[0].await_log(":7001 is down");
    farm.members[3].await_log("run 1 is complete");
    farm.members[1].signal(Signal::CONT);
    farm.await_return(1);
    farm.feed(2).wait().ok();
    assert!(farm.check(&[1, 2])[1].total("chunks") > chunks_in(2));
}

#[test]
fn the_collector_is_away_for_longer_than_the_time_out() {
    let mut farm = Farm::start(3);
    let mut feed = farm.upset(3, Signal::STOP);
    farm.members[0].await_log("is stalled");
    farm.members[3].signal(Signal::CONT);
    feed.wait().ok();
    farm.await_return(1);
    farm.check(&[1]);
}

#[test]
fn a_slow_node_takes_a_smaller_share() {
    let mut farm = Farm::start(3);
    let mut feed = farm.feed(1);
    while feed.is_running() {
        for (signal, ms) in [(Signal::STOP, 40), (Signal::CONT, 4)] {
            farm.members[2].signal(signal);
            sleep(Duration::from_millis(ms));
        }
    }
    let judged: Vec<_> = farm.check(&[1]).iter().map(|node| node.total("chunks")).collect();
    assert!(judged[2] > 0 && 2 * judged[2] < judged[0].min(judged[1]), "{judged:?}");
}

#[test]
fn a_node_stops_while_its_peers_are_frozen_and_says_what_is_pending() {
    let mut farm = Farm::start(2);
    let mut feed = farm.upset(2, Signal::STOP);
    farm.members[1].signal(Signal::STOP);
    let (published, released) = (word::PUBLISHED, word::RELEASED);
    wait_until("a full ring", || farm.bench.ring_word(published) == farm.bench.ring_word(released) + 64);
    assert_eq!(farm.members[0].stop().ok().total("pending chunks"), 64);
    farm.members[1..].iter().for_each(|member| member.signal(Signal::CONT));
    farm.restart(0);
    feed.wait().ok();
    farm.check(&[1]);
}
