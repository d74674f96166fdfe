//! Reads a recording. Damage is reported and stepped over, so that all that is whole can be used.
//!
//! A file may be several recordings joined with `cat`. Each is a *part*, with a header and totals of its own.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use thresher_layout::event::{Assembler, Event, Part};
use thresher_layout::midas::{self, BadEvent};
use thresher_layout::{Content, Histogram, KeptFrame, Outcome, WholeChunk};

use super::footer::Footer;
use super::header::Header;
use super::window::Window;
use crate::paths::is_partial;
use crate::plural::counted;
use crate::totals::Totals;
use crate::unpack::{Entry, GZIP_MAGIC, LZ4_MAGIC};

/// A file with no sound event this near its start is foreign.
const SEARCH_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "records are read one at a time")]
pub enum Record {
    Unjudged(WholeChunk),
    Outcome(Outcome),
    /// The sound parts of an outcome that damage has torn.
    Remains(Content),
    Histogram(Histogram),
    Footer(Box<Footer>),
    Fault(Fault),
}

/// A stretch of an input that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}, at byte offset {offset}: {what}", path.display())]
pub struct Fault {
    pub path: PathBuf,
    pub offset: u64,
    pub what: String,
}

/// Where a part begins.
#[derive(Clone, Copy, Default)]
pub(crate) struct PartStart {
    /// In unpacked bytes.
    pub offset: u64,
    pub file_bytes_read: u64,
    entry: Entry,
}

pub struct Reader {
    path: PathBuf,
    window: Window,
    /// It reads no further than this offset.
    end: u64,
    part: PartState,
    later_parts: Vec<(PartStart, Option<Header>)>,
    /// Damage that has been stepped over and not yet reported.
    fault: Option<Fault>,
    /// What follows the fault that has just been reported.
    held: Option<Record>,
    foreign_events: u64,
}

#[derive(Default)]
struct PartState {
    offset: u64,
    header: Option<Header>,
    /// Its header is of a kind that this build cannot read, so its events mean nothing.
    is_unreadable: bool,
    /// Of the latest event.
    unix_time: u32,
    assembler: Assembler,
    totals: Totals,
    /// Where the outcome being put together began.
    outcome_offset: u64,
    /// Where the latest damage ended. What follows from that is not reported again.
    damage_end: Option<u64>,
    /// The latest event was the closing one, or the lack of it has been reported.
    closed: bool,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let mut reader = Self::open_part(path, &PartStart::default(), u64::MAX, None)?;
        let start = reader.window.peek(midas::MAGIC.len());
        let is_stump = [&midas::MAGIC, LZ4_MAGIC, GZIP_MAGIC].iter().any(|magic| magic.starts_with(start));
        match reader.window.peek_event() {
            Ok((Event::Opening(json), _)) => {
                reader.part.header = Some(Header::parse(&json).with_context(|| name.to_string())?)
            }
            Err(BadEvent::CutShort) if is_stump => {}
            _ if reader.step_over_damage(SEARCH_BYTES) => {}
            _ => bail!("{name} is not a thresher recording: no sound event lies near byte offset 0"),
        }
        Ok(reader)
    }

    /// Reads from `start` to the offset `end`, with the reader `before` if that stands there.
    pub(crate) fn open_part(path: &Path, start: &PartStart, end: u64, before: Option<Self>) -> Result<Self> {
        let window = match before {
            Some(before) if before.path == path && before.offset() == start.offset => before.window,
            _ => Window::open(path, start.entry, start.offset)
                .with_context(|| format!("cannot open {}", path.display()))?,
        };
        let part = PartState { offset: start.offset, outcome_offset: start.offset, ..PartState::default() };
        let (path, later_parts) = (path.into(), Vec::new());
        Ok(Self { path, window, end, part, later_parts, fault: None, held: None, foreign_events: 0 })
    }

    /// That of the part being read. `None` if its first event is damaged.
    pub fn header(&self) -> Option<&Header> {
        self.part.header.as_ref()
    }

    /// The end of the latest record, in uncompressed bytes.
    pub fn offset(&self) -> u64 {
        self.window.offset
    }

    /// How far the file itself has been read.
    pub fn file_bytes_read(&self) -> u64 {
        self.window.source.file_offset()
    }

    /// When the latest record was written.
    pub(crate) fn unix_time(&self) -> u32 {
        self.part.unix_time
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn part_offset(&self) -> u64 {
        self.part.offset
    }

    /// The parts that it has met after its first.
    pub(crate) fn into_later_parts(self) -> Vec<(PartStart, Option<Header>)> {
        self.later_parts
    }

    /// How many events of other equipment it has skipped.
    pub(crate) fn take_foreign_events(&mut self) -> u64 {
        std::mem::take(&mut self.foreign_events)
    }

    /// Moves on to the next sound event, if there is one within `limit` bytes, and notes what it passed.
    fn step_over_damage(&mut self, limit: u64) -> bool {
        let offset = self.offset();
        let why = self.window.peek_event().err().unwrap_or(BadEvent::NoEvent);
        let mut found = false;
        while !found && self.offset() - offset < limit && !self.window.peek(1).is_empty() {
            found = self.window.peek_event().is_ok();
            self.window.advance(usize::from(!found));
        }
        let what = match self.offset() - offset {
            skipped if found => format!("{why}; {skipped} bytes are skipped"),
            _ => format!("{why}, and nothing sound follows"),
        };
        self.fault = Some(self.fault_at(offset, what));
        self.part.damage_end = Some(self.offset());
        found
    }

    fn fault_at(&self, offset: u64, what: String) -> Fault {
        Fault { path: self.path.clone(), offset, what }
    }

    /// Reports what is wrong with a record, and holds that back to come next.
    fn fault_before(&mut self, record: Record, offset: u64, what: String) -> Record {
        self.held = Some(record);
        self.part.damage_end = Some(offset);
        Record::Fault(self.fault_at(offset, what))
    }

    fn at_end_of_file(&mut self) -> Option<Record> {
        let is_unfinished = is_partial(&self.path);
        match self.window.error.take() {
            Some(error) if !is_unfinished || error.kind() != io::ErrorKind::UnexpectedEof => {
                self.fault = Some(self.fault_at(self.offset(), format!("cannot read on: {error}")));
            }
            // An unfinished file may end anywhere, and what it has not committed is judged again.
            _ if is_unfinished => return None,
            _ => {}
        }
        self.at_end_of_part()
    }

    fn at_end_of_part(&mut self) -> Option<Record> {
        let offset = self.offset();
        let is_cut = !std::mem::replace(&mut self.part.closed, true) && self.part.damage_end != Some(offset);
        let what = if offset == 0 { "the file is empty" } else { "the recording ends before its totals" };
        let fault = self.fault.take().or_else(|| is_cut.then(|| self.fault_at(offset, what.into())));
        fault.map(Record::Fault).or_else(|| self.part.assembler.take_remains().map(Record::Remains))
    }

    fn begin_part(&mut self) {
        let offset = self.offset();
        let entry = self.window.source.entry_before(offset);
        self.later_parts.push((PartStart { offset, file_bytes_read: self.file_bytes_read(), entry }, None));
        self.part = PartState { offset, outcome_offset: offset, ..PartState::default() };
    }

    /// The record that the event at `offset` completes, if it does.
    fn take(&mut self, event: Event, offset: u64) -> Option<Record> {
        match event {
            Event::Opening(json) => self.take_header(&json, offset),
            _ if self.part.is_unreadable => None,
            Event::Unjudged(chunk) => Some(Record::Unjudged(chunk)),
            Event::Histogram(histogram) => Some(Record::Histogram(histogram)),
            Event::Part(part) => self.take_part_of_outcome(part),
            Event::Closing(json) => Some(self.take_footer(&json, offset)),
            Event::Unknown => None,
        }
    }

    fn take_header(&mut self, json: &[u8], offset: u64) -> Option<Record> {
        let parsed = Header::parse(json);
        let before = self.later_parts.iter().nth_back(1).and_then(|(_, header)| header.as_ref());
        self.part.header = parsed.as_ref().ok().map(|header| header.clone().sharing_tables_with(before));
        self.part.is_unreadable = parsed.is_err();
        if let Some((_, header)) = self.later_parts.last_mut() {
            header.clone_from(&self.part.header);
        }
        let what = format!("the recording that starts here is skipped: {:#}", parsed.err()?);
        Some(Record::Fault(self.fault_at(offset, what)))
    }

    fn take_part_of_outcome(&mut self, part: Part) -> Option<Record> {
        // Left out, it is missed when the chunk's counts come.
        if let (Part::Frame(frame), Some(shape)) = (&part, self.header().map(Header::shape))
            && frame.iter().any(|kept: KeptFrame| kept.chunk(shape).is_err())
        {
            return None;
        }
        let assembled = self.part.assembler.push(part)?;
        let start = std::mem::replace(&mut self.part.outcome_offset, self.window.offset);
        Some(match assembled {
            Ok(outcome) => {
                self.part.totals.enter(&outcome.counts);
                Record::Outcome(outcome)
            }
            Err(remains) if self.part.damage_end >= Some(start) => Record::Remains(remains),
            Err(remains) => {
                let what = "the kept frames of a chunk and its counts disagree, so an event has been cut out";
                self.fault_before(Record::Remains(remains), start, what.into())
            }
        })
    }

    fn take_footer(&mut self, json: &[u8], offset: u64) -> Record {
        let footer: Box<Footer> = match serde_json::from_slice(json) {
            Ok(footer) => footer,
            Err(why) => {
                return Record::Fault(self.fault_at(offset, format!("the totals are unreadable: {why}")));
            }
        };
        let (stated, found) = (footer.totals.chunks, self.part.totals.chunks);
        if found >= stated || self.part.damage_end.is_some() {
            return Record::Footer(footer);
        }
        let what = format!(
            "the totals count {} and it has {found}, so events have been cut out",
            counted(stated, "chunk")
        );
        self.fault_before(Record::Footer(footer), offset, what)
    }
}

impl Iterator for Reader {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        loop {
            let offset = self.offset();
            if let Some(record) = self.held.take() {
                return Some(record);
            } else if offset >= self.end {
                return self.at_end_of_part();
            } else if self.window.peek(1).is_empty() {
                return self.at_end_of_file();
            } else if let Some(fault) = self.fault.take() {
                return Some(Record::Fault(fault));
            }
            let Ok((event, bytes)) = self.window.peek_event() else {
                if self.window.skip_foreign_event() {
                    self.foreign_events += 1;
                } else if !self.window.enter_compressed() {
                    self.step_over_damage(u64::MAX);
                }
                continue;
            };
            if offset > self.part.offset && (self.part.closed || matches!(event, Event::Opening(_))) {
                if let Some(record) = self.at_end_of_part() {
                    return Some(record);
                }
                self.begin_part();
            }
            self.part.unix_time = midas::unix_time(self.window.peek(bytes));
            self.window.advance(bytes);
            self.part.closed = matches!(event, Event::Closing(_));
            if let Some(record) = self.take(event, offset) {
                return Some(record);
            }
        }
    }
}
