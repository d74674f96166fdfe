//! Channels of a small xenon detector fail in mid-run. A replay names them, and a live node tells slow control.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use thresher_kernels::xenon::{Pod, SHAPE, pods_in};
use thresher_layout::ChunkWriter;
use thresher_replay::xenon::{Conditions, Simulation, read_channels};

use crate::bench::Bench;
use crate::loopback::{connect, own_host};
use crate::process::wait_until;

const CHUNK_BYTES: usize = 1 << 18;
const FLAGS: &str = "--preset xenon --channels channels.csv --chunk-bytes 262144 --threads 1";
/// Each channel has about 3,000 lone PODs in them.
const FRAMES: usize = 2000;

fn bench() -> Bench {
    let bench = Bench::new();
    let rows =
        (0..12).map(|id| format!("{},{},0.005,{},0\n", 10 + id, ["top", "bottom"][id / 6], id % 6 * 70));
    bench.write("channels.csv", format!("channel,array,gain,x,y\n{}", String::from_iter(rows)));
    bench
}

static DARK: LazyLock<Vec<Vec<u32>>> = LazyLock::new(|| {
    let channels = read_channels(&bench().path("channels.csv")).unwrap();
    let simulation =
        Simulation::new(&channels, Conditions { occupancy: 0.0, dark_hz: 1500.0, seed: 5 }).unwrap();
    (0..FRAMES as u64).map(|number| simulation.frame(number).words).collect()
});

/// From the middle of the run on, `fault` says what is sent in place of each POD.
fn run_with(fault: impl Fn(Pod, &mut Vec<u32>)) -> Vec<u8> {
    let mut chunks = vec![ChunkWriter::new(SHAPE)];
    for (number, good) in DARK.iter().enumerate() {
        let mut frame = Vec::new();
        pods_in(good).for_each(|pod| {
            if number < FRAMES / 2 { pod.append_to(&mut frame) } else { fault(pod, &mut frame) }
        });
        if !chunks.last().unwrap().has_room_for(frame.len(), CHUNK_BYTES) {
            chunks.push(ChunkWriter::new(SHAPE));
        }
        chunks.last_mut().unwrap().push([&frame[..]]);
    }
    let mut bytes = vec![0; chunks.len() * CHUNK_BYTES];
    chunks.iter().zip(bytes.chunks_mut(CHUNK_BYTES)).for_each(|(chunk, place)| chunk.write_to(place));
    bytes
}

/// 11 dies, 13 loses a tenth of its gain and 14 gains one, 17 fires ten times as often, and 20 picks up a tone.
fn five_faults(pod: Pod, frame: &mut Vec<u32>) {
    let changed = |(at, &count): (usize, &u16)| match pod.channel {
        13 => (16_000.5 - 0.9 * (16_000.0 - f32::from(count))) as u16,
        14 => (16_000.5 - 1.1 * (16_000.0 - f32::from(count))) as u16,
        20 => count + [0, 30][at % 2],
        _ => count,
    };
    let samples = &Vec::from_iter(pod.samples.iter().enumerate().map(changed));
    let copies = match pod.channel {
        11 => 0,
        17 => 10,
        _ => 1,
    };
    (0..copies).for_each(|copy| Pod { start: pod.start + 200_000 * copy, samples, ..pod }.append_to(frame));
}

fn problems_of_a_replay(chunks: Vec<u8>) -> Vec<String> {
    let bench = bench();
    bench.write("run.chunks", chunks);
    bench.run(&format!("replay run.chunks {FLAGS} --summary run.json")).ok();
    let problems = bench.json("run.json")["problems"].as_array().unwrap().clone();
    let mut names =
        Vec::from_iter(problems.iter().map(|it| format!("{} {}", it["kind"].as_str().unwrap(), it["part"])));
    names.sort();
    names
}

#[test]
fn a_replay_names_each_faulty_channel_and_nothing_in_a_good_run() {
    assert_eq!(problems_of_a_replay(run_with(|pod, frame| pod.append_to(frame))), [""; 0]);
    let expected = [
        ("dead_channel", 11),
        ("gain_drift", 13),
        ("gain_drift", 14),
        ("noisy_channel", 17),
        ("noisy_channel", 20),
    ];
    let expected = expected.map(|(kind, channel)| format!("{kind} {{\"channel\":{channel}}}"));
    assert_eq!(problems_of_a_replay(run_with(five_faults)), expected);
}

#[test]
fn a_whole_array_that_falls_silent_is_a_change_of_rate() {
    let found = problems_of_a_replay(run_with(|pod, frame| {
        if pod.channel < 16 {
            pod.append_to(frame)
        }
    }));
    assert_eq!(found, [r#"rate_change {"rate":"lone PODs of the bottom array"}"#]);
}

/// The bytes are those of the Modbus specification. Returns what follows the unit's number.
fn ask(stream: &TcpStream, function: u8, address: u16, count: u16) -> Vec<u8> {
    send(stream, function, [address, count].map(u16::to_be_bytes).as_flattened())
}

fn send(mut stream: &TcpStream, function: u8, data: &[u8]) -> Vec<u8> {
    let length = (data.len() as u16 + 2).to_be_bytes();
    stream.write_all(&[&[0x12, 0x34, 0, 0][..], &length, &[7, function], data].concat()).unwrap();
    let mut head = [0; 7];
    stream.read_exact(&mut head).unwrap();
    assert_eq!([&head[..5], &head[6..]].concat(), [0x12, 0x34, 0, 0, 0, 7]);
    let mut answer = vec![0; usize::from(head[5]) - 1];
    stream.read_exact(&mut answer).unwrap();
    answer
}

#[test]
fn slow_control_reads_the_faulty_channels_over_modbus_and_cannot_write() {
    let (bench, address) = (bench(), format!("{}:5020", own_host()));
    bench.write("run.chunks", run_with(five_faults));
    let mut node = bench.start(&format!("run --ring ring --out live {FLAGS} --modbus {address}"));
    node.await_log("running on");
    let client = connect(&address);
    let read = |function, address, count| {
        Vec::from_iter(
            ask(&client, function, address, count)[2..]
                .as_chunks()
                .0
                .iter()
                .map(|&word| u16::from_be_bytes(word)),
        )
    };
    assert_eq!((read(4, 0, 3), read(4, 200, 2)), (vec![1, 0, 0], vec![0, 0xFFFF]));

    bench.run("feed run.chunks --ring ring --run 70000").ok();
    wait_until("five problems", || read(4, 0, 3) == [1, 3, 5]);
    assert_eq!((read(3, 8, 2), read(3, 20, 4)), (vec![1, 4464], vec![0, 0, 0, FRAMES as u16]));
    assert_eq!(read(4, 100, 4), [1, 1, 1, 0]);
    assert_eq!(read(4, 200, 6), [1, 11, 2, 17, 2, 13]);
    assert_eq!(read(4, 1010, 12), [0, 1, 0, 4, 4, 0, 0, 2, 0, 0, 2, 0]);
    assert_eq!(ask(&client, 2, 100, 9), [2, 2, 0b111, 0]);

    assert_eq!(ask(&client, 6, 100, 0), [0x86, 1], "a write is an illegal function");
    let long_write = [&[0, 0, 0, 123, 246][..], &[0; 246]].concat();
    for (function, data) in [(7, &[][..]), (17, &[]), (43, &[14, 1, 0]), (16, &long_write), (15, &long_write)]
    {
        assert_eq!(send(&client, function, data), [0x80 + function, 1]);
    }
    assert_eq!(send(&client, 3, &[0]), [0x83, 3], "a read that is cut short");
    assert_eq!(ask(&client, 4, 0xFFFF, 2), [0x84, 2], "an illegal address");
    assert_eq!(ask(&client, 4, 0, 126), [0x84, 3], "an illegal value");
    assert_eq!(read(4, 100, 1), [1]);
    node.stop().expect(0, &["channel 11 has sent nothing", "channel 13 has changed its gain by -"]);
}
