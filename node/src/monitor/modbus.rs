//! The problems and the main figures for slow control, over Modbus TCP. docs/monitoring.md has the map, which
//! programs rely on: it may only grow.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rmodbus::consts::ModbusErrorCode;
use rmodbus::server::{self, ModbusFrame};
use rmodbus::{ErrorKind, ModbusProto};

use super::accept;
use super::watch::Monitor;

const MAP_VERSION: u16 = 1;
const FIRST_KIND: u16 = 100;
/// The inspector's own kinds come first, in so many registers.
const OWN_KINDS: u16 = 6;
const COMMON_KINDS: [&str; 11] = [
    "no_frames",
    "stalled",
    "ring_filling",
    "data_lost",
    "damaged_data",
    "link_down",
    "node_down",
    "mixed_settings",
    "disk_filling",
    "gpu_fallback",
    "unlike_reference",
];
/// The first of the own kinds name channels.
const KINDS_OF_CHANNELS: u16 = 3;
const FIRST_TALLY: u16 = 200;
const FIRST_CHANNEL: u16 = 1000;
/// The transaction, the protocol, and how many bytes follow.
const HEAD_BYTES: usize = 6;
const READ_FUNCTIONS: std::ops::RangeInclusive<u8> = 1..=4;
const READ_BYTES: usize = HEAD_BYTES + 6;

/// All others read 0.
#[derive(Default)]
struct Registers(BTreeMap<u16, u16>);

impl Registers {
    fn of(watch: &Monitor) -> Self {
        let health = watch.health();
        let (problems, recent, flow) = (
            health.problems(),
            Arc::clone(&health.recent),
            [health.flow.is_idle(), health.flow.is_stalled()],
        );
        let own_kinds = health.inspector.modbus_kinds();
        drop(health);
        let (status, mut map) = (watch.status.snapshot(), Self::default());
        let totals = &status.process_totals.totals;
        let lasting =
            problems.iter().filter(|problem| problem.ended.is_none()).map(|problem| &problem.symptom);
        let worst = lasting.clone().map(|symptom| symptom.severity.level()).max().unwrap_or(0);
        let rate = |count: u64| {
            if flow[0] || recent.seconds <= 0.0 { 0.0 } else { (count as f64 / recent.seconds) as f32 }
        };
        let events = |counters: &BTreeMap<String, u64>| counters.get("events").copied().unwrap_or(0);
        let fill = 1000 * status.pending_chunks / status.ring_slots.max(1) as u64;

        map.0.extend((0..).zip([
            MAP_VERSION,
            worst,
            lasting.clone().count() as u16,
            flow[0].into(),
            flow[1].into(),
            fill as u16,
        ]));
        map.put(6, &(status.seconds as u32).to_be_bytes());
        map.put(8, &status.run.unwrap_or(u32::MAX).to_be_bytes());
        map.put(10, &rate(recent.sums.frames).to_be_bytes());
        map.put(12, &rate(events(&recent.sums.counters)).to_be_bytes());
        let totals = [
            totals.frames,
            totals.kept_frames(),
            totals.damaged_frames(),
            totals.lost_chunks,
            events(&status.counters()),
        ];
        map.put(20, totals.map(u64::to_be_bytes).as_flattened());

        let symptoms_of =
            |kind: Option<&'static str>| lasting.clone().filter(move |symptom| Some(&*symptom.kind) == kind);
        let kinds = (0..OWN_KINDS).map(|place| own_kinds.get(usize::from(place)).map(|kind| kind.name));
        for (place, kind) in (0..).zip(kinds.chain(COMMON_KINDS.map(Some))) {
            map.0.insert(FIRST_KIND + place, symptoms_of(kind).next().is_some().into());
            if place < KINDS_OF_CHANNELS {
                let named = symptoms_of(kind)
                    .filter_map(|symptom| symptom.figures.get("channels")?.as_array())
                    .flatten();
                map.put_channels(
                    place,
                    named.filter_map(|channel| channel.as_u64()?.try_into().ok()).collect(),
                );
            }
        }
        map
    }

    /// The highest word comes first.
    fn put(&mut self, first: u16, bytes: &[u8]) {
        self.0.extend((first..).zip(bytes.as_chunks().0.iter().map(|&word| u16::from_be_bytes(word))));
    }

    fn put_channels(&mut self, kind: u16, channels: std::collections::BTreeSet<u16>) {
        let tally = [channels.len() as u16, channels.first().copied().unwrap_or(u16::MAX)];
        self.0.extend((FIRST_TALLY + 2 * kind..).zip(tally));
        for address in channels.into_iter().filter_map(|channel| channel.checked_add(FIRST_CHANNEL)) {
            *self.0.entry(address).or_default() |= 1 << kind;
        }
    }

    fn range(&self, first: u16, count: u16) -> Result<impl Iterator<Item = u16>, ErrorKind> {
        let last = first.checked_add(count.checked_sub(1).ok_or(ErrorKind::IllegalDataValue)?);
        Ok((first..=last.ok_or(ErrorKind::IllegalDataAddress)?)
            .map(|address| self.0.get(&address).copied().unwrap_or(0)))
    }

    /// A bit is set if the register at its address is not 0.
    fn answer(&self, read: server::Read) -> Result<(), ErrorKind> {
        match read {
            server::Read::Words(read) => {
                let words = read.buf.as_chunks_mut().0.iter_mut().zip(self.range(read.address, read.count)?);
                words.for_each(|(bytes, word)| *bytes = word.to_be_bytes());
            }
            server::Read::Bits(read) => {
                let words = self.range(read.address, read.count)?.enumerate();
                words.for_each(|(bit, word)| read.buf[bit / 8] |= u8::from(word != 0) << (bit % 8));
            }
        }
        Ok(())
    }
}

pub(super) fn serve(listener: TcpListener, watch: Arc<Monitor>) -> io::Result<()> {
    let address = listener.local_addr()?;
    log::info!("Modbus TCP is served at {address}");
    if !address.ip().is_loopback() {
        log::warn!("whoever can reach {address} can read those registers: Modbus asks for no password");
    }
    accept::serve(listener, "monitor-modbus", move |stream| converse(stream, &watch))
}

/// Until the client leaves, or sends what is no Modbus.
fn converse(mut stream: &TcpStream, watch: &Monitor) -> io::Result<()> {
    stream.set_nodelay(true)?;
    loop {
        let mut request = vec![0; HEAD_BYTES];
        stream.read_exact(&mut request)?;
        let bytes = usize::from(u16::from_be_bytes([request[4], request[5]]));
        if request[2..4] != [0, 0] || bytes < 2 {
            return Ok(());
        }
        request.resize(HEAD_BYTES + bytes, 0);
        stream.read_exact(&mut request[HEAD_BYTES..])?;
        stream.write_all(&respond(&request, || Registers::of(watch)).map_err(io::Error::other)?)?;
    }
}

/// Every unit number is its own, since there is nothing behind it.
fn respond(request: &[u8], registers: impl FnOnce() -> Registers) -> Result<Vec<u8>, ErrorKind> {
    let (unit, function, mut response) = (request[HEAD_BYTES], request[HEAD_BYTES + 1], Vec::new());
    // The crate takes a request that is shorter or longer than those that it knows for a broken frame.
    let exception =
        |code: ModbusErrorCode| Ok([&request[..4], &[0, 3, unit, function | 0x80, code.byte()]].concat());
    if !READ_FUNCTIONS.contains(&function) {
        return exception(ModbusErrorCode::IllegalFunction);
    }
    if request.len() != READ_BYTES {
        return exception(ModbusErrorCode::IllegalDataValue);
    }
    let mut frame =
        ModbusFrame::new(unit, request, ModbusProto::TcpUdp, &mut response).with_broadcast_units(&[]);
    frame.parse()?;
    if frame.processing_required {
        let (registers, head) = (registers(), frame.response.len());
        let answered = frame.get_external_read().and_then(|read| registers.answer(read));
        if answered.is_err() {
            // The crate would leave the start of the answer before the exception.
            frame.response.truncate(head);
        }
        frame.process_external_read(answered)?;
    }
    frame.finalize_response()?;
    Ok(response)
}
