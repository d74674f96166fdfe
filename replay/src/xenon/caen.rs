//! Reads the waveforms that CAEN's WaveDump and CoMPASS write, as their manuals describe them.

use std::io::{BufRead, BufReader, Read};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use thresher_kernels::xenon::{Pod, append_frame_time};
use thresher_layout::{FrameId, chunk};
use zerocopy::{FromBytes, IntoBytes};

use super::pod_store::PodStore;
use crate::kind::Caen;
use crate::unpack::Unpacked;

/// WaveDump's event counter has 24 bits. Its time tag has 31, which count 8 ns.
const EVENT_PERIOD: u64 = 1 << 24;
const TAG_PERIOD: u64 = 1 << 31;
const TAG_NS: u64 = 8;
/// Boards with more write other files. Those of the x742 hold floats, and those with 8 bits bytes.
const MAX_WAVEDUMP_COUNT: u16 = (1 << 14) - 1;
/// CoMPASS numbers each board's channels from 0.
const CHANNELS_PER_BOARD: u32 = 100;
const MAX_SAMPLES: usize = chunk::MAX_BYTES / size_of::<u16>();
const NO_WAVEFORMS: &str = "it holds no waveforms: have the program save them";

/// Returns how many PODs the file has. Those of CoMPASS get their time in ps for a frame's number.
pub(super) fn read_caen(format: Caen, file: impl Read, store: &mut PodStore) -> Result<u64> {
    let mut reader =
        Reader { file: BufReader::new(Unpacked::new(file)), store, pods: 0, latest: Default::default() };
    let read = match format {
        Caen::WaveDumpBinary => reader.wavedump_binary(),
        Caen::WaveDumpText => reader.wavedump_text(),
        Caen::CompassBinary => reader.compass_binary(),
        Caen::CompassText => reader.compass_text(),
    };
    read.with_context(|| format!("in record {}", reader.pods + 1))?;
    ensure!(reader.pods > 0, NO_WAVEFORMS);
    Ok(reader.pods)
}

struct Reader<'a, R> {
    file: R,
    store: &'a mut PodStore,
    pods: u64,
    /// WaveDump's latest frame and time tag, with their wraps.
    latest: (FrameId, u64),
}

impl<R: BufRead> Reader<'_, R> {
    fn wavedump_binary(&mut self) -> Result<()> {
        while !self.file.fill_buf()?.is_empty() {
            let [bytes, _board, _pattern, channel, event, tag]: [u32; 6] = self.take()?;
            let bytes =
                (bytes as usize).checked_sub(Caen::WAVEDUMP_HEAD_BYTES).context("its size is too small")?;
            let samples = self.take_samples(bytes / size_of::<u16>())?;
            ensure!(
                samples.iter().all(|&count| count <= MAX_WAVEDUMP_COUNT),
                "its samples are no counts of 10 to 14 bits: set OUTPUT_FILE_FORMAT to ASCII"
            );
            self.add_triggered(channel, event, tag, &samples)?;
        }
        Ok(())
    }

    /// A record is lines of `key: value`, and then a sample a line.
    fn wavedump_text(&mut self) -> Result<()> {
        let (mut head, mut samples) = ([None; 4], Vec::new());
        while let Some(line) = self.take_line()? {
            if let Some((key, value)) = line.split_once(':') {
                ensure!(samples.is_empty(), "it has fewer samples than its Record Length");
                let keys = ["Record Length", "Channel", "Event Number", "Trigger Time Stamp"];
                if let Some(place) = keys.iter().position(|known| key.eq_ignore_ascii_case(known)) {
                    head[place] = Some(number::<i64>(value)? as u32);
                }
                continue;
            }
            let [Some(length), Some(channel), Some(event), Some(tag)] = head else {
                bail!("a sample has no header above it")
            };
            // An x742 writes corrected samples, with decimals.
            samples.push(number::<f32>(&line)?.round() as u16);
            if samples.len() >= (length as usize).min(MAX_SAMPLES) {
                self.add_triggered(channel, event, tag, &std::mem::take(&mut samples))?;
                head = [None; 4];
            }
        }
        ensure!(head == [None; 4], "the file is cut short");
        Ok(())
    }

    /// The file's first two bytes say which fields a record has.
    fn compass_binary(&mut self) -> Result<()> {
        let has: u16 = self.take()?;
        ensure!(has & 8 != 0, NO_WAVEFORMS);
        // The energy, the calibrated one and that in the short gate. Then come the flags and the waveform's code.
        let unused =
            [(1, 2), (2, 8), (4, 2)].iter().filter(|(bit, _)| has & bit != 0).map(|it| it.1).sum::<usize>()
                + 4
                + 1;
        while !self.file.fill_buf()?.is_empty() {
            let ([board, channel], time_ps): ([u16; 2], u64) = (self.take()?, self.take()?);
            self.fill(&mut vec![0; unused])?;
            let length: u32 = self.take()?;
            let samples = self.take_samples(length as usize)?;
            self.add_timed(board, channel, time_ps, &samples)?;
        }
        Ok(())
    }

    /// The last column, `SAMPLES`, takes the rest of each row.
    fn compass_text(&mut self) -> Result<()> {
        let (header, delimiter) = loop {
            let line = self.take_line()?.context(NO_WAVEFORMS)?;
            if let Some(delimiter) = Caen::compass_delimiter(&line) {
                break (line, delimiter);
            }
        };
        let is_padding = |letter: char| letter == '"' || letter == delimiter || letter.is_whitespace();
        let is_samples = |name: &str| name.trim_matches(is_padding).eq_ignore_ascii_case("samples");
        let first = header.split(delimiter).position(is_samples).context(NO_WAVEFORMS)?;
        while let Some(line) = self.take_line()? {
            let fields = line.trim_end_matches(is_padding).split(delimiter);
            let fields = Vec::from_iter(fields.map(|field| field.trim_matches(is_padding)));
            if fields == [""] || (fields[0].starts_with('#') && fields.len() <= first) {
                continue;
            }
            ensure!(fields.len() > first, "it has no samples");
            let samples = fields[first..].iter().map(|field| count(field)).collect::<Result<Vec<_>>>()?;
            self.add_timed(count(fields[0])?, count(fields[1])?, number(fields[2])?, &samples)?;
        }
        Ok(())
    }

    fn add_triggered(&mut self, channel: u32, event: u32, tag: u32, samples: &[u16]) -> Result<()> {
        let onward = |from: u64, to: u32, period: u64| from + u64::from(to).wrapping_sub(from) % period;
        let (FrameId { run, frame }, ticks) = self.latest;
        let next = onward(frame, event, EVENT_PERIOD);
        // A counter that falls, but not from its top, has been started anew.
        self.latest = if self.pods == 0 || next - frame > EVENT_PERIOD / 2 {
            (
                FrameId { run: run + u32::from(self.pods > 0), frame: event.into() },
                u64::from(tag) % TAG_PERIOD,
            )
        } else {
            (FrameId { run, frame: next }, onward(ticks, tag, TAG_PERIOD))
        };
        let mut words = Vec::new();
        append_frame_time(TAG_NS * self.latest.1, &mut words);
        self.add(self.latest.0, channel, samples, words)
    }

    fn add_timed(&mut self, board: u16, channel: u16, time_ps: u64, samples: &[u16]) -> Result<()> {
        let channel = CHANNELS_PER_BOARD * u32::from(board) + u32::from(channel);
        self.add(FrameId { run: 0, frame: time_ps }, channel, samples, Vec::new())
    }

    fn add(&mut self, id: FrameId, channel: u32, samples: &[u16], mut words: Vec<u32>) -> Result<()> {
        Pod { channel, start: 0, samples }.append_to(&mut words);
        self.store.add(id, &words)?;
        self.pods += 1;
        Ok(())
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact(bytes).context("the file is cut short")
    }

    fn take<T: FromBytes + IntoBytes>(&mut self) -> Result<T> {
        let mut value = T::new_zeroed();
        self.fill(value.as_mut_bytes()).map(|()| value)
    }

    fn take_samples(&mut self, count: usize) -> Result<Vec<u16>> {
        ensure!(count <= MAX_SAMPLES, "it claims {count} samples, which fit in no chunk");
        let mut samples = vec![0; count];
        self.fill(samples.as_mut_bytes()).map(|()| samples)
    }

    /// The next that is not blank.
    fn take_line(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        for byte in (&mut self.file).take(chunk::MAX_BYTES as u64).bytes() {
            match byte? {
                b'\n' | b'\r' if line.trim_ascii().is_empty() => line.clear(),
                b'\n' | b'\r' => break,
                byte => line.push(byte),
            }
        }
        let line = String::from_utf8_lossy(&line);
        Ok(Some(line.trim_start_matches('\u{feff}').trim())
            .filter(|text| !text.is_empty())
            .map(str::to_owned))
    }
}

/// A spreadsheet may write it as `16001.0` or `1.6001E+04`.
fn count(text: &str) -> Result<u16> {
    number(text).or_else(|error| {
        let value: f64 = number(text)?;
        if f64::from(value as u16) == value { Ok(value as u16) } else { Err(error) }
    })
}

fn number<T: FromStr>(text: &str) -> Result<T> {
    text.trim().parse().map_err(|_| anyhow!("{:?} is no number that fits here", format!("{text:.40}")))
}
