//! Cuts text into blocks of whole lines. A row is one line, so each block can be read by itself.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};

/// Large enough that starting a thread for each does not count.
const BLOCK_BYTES: u64 = 512 << 10;
const MAX_ROW_BYTES: usize = 1 << 20;
/// A pipe does not tell its reader that the writer failed, so a writer may promise a last line.
const PROMISE: &[u8] = b"# whole only with a last line of: # end";
const END: &[u8] = b"# end";

pub struct Block {
    /// Every line ends in a line feed.
    pub text: Vec<u8>,
    pub lines_above: u64,
}

pub struct Blocks<'a> {
    name: String,
    source: Box<dyn BufRead + 'a>,
    newline: u8,
    lines_read: u64,
    awaits_end: bool,
}

impl<'a> Blocks<'a> {
    /// `source` goes on from the lines `above`.
    pub fn new(name: String, above: &[&[u8]], source: impl BufRead + 'a, newline: u8) -> Self {
        let awaits_end = above.iter().any(|line| line.trim_ascii() == PROMISE);
        Self { name, source: Box::new(source), newline, lines_read: above.len() as u64, awaits_end }
    }

    pub fn read(&mut self) -> Result<Option<Block>> {
        let (mut text, name, newline) =
            (Vec::with_capacity(BLOCK_BYTES as usize + 1024), &self.name, self.newline);
        let cannot_read = || format!("cannot read {name}");
        (&mut self.source).take(BLOCK_BYTES).read_to_end(&mut text).with_context(cannot_read)?;
        if text.is_empty() {
            ensure!(!self.awaits_end, "{name} is cut short: the program that wrote it failed");
            return Ok(None);
        }
        let last_start = memchr::memrchr(newline, &text).map_or(0, |end| end + 1);
        let mut rest_of_line = (&mut self.source).take(MAX_ROW_BYTES as u64);
        rest_of_line.read_until(newline, &mut text).with_context(cannot_read)?;
        if text.last() != Some(&newline) {
            text.push(newline);
        }

        let lines_above = self.lines_read;
        self.lines_read += memchr::memchr_iter(newline, &text).count() as u64;
        let last_is_short = text.len() - last_start <= MAX_ROW_BYTES;
        ensure!(last_is_short, "{name}, line {}: the row is over 1 MiB", self.lines_read);
        if newline != b'\n' {
            text.iter_mut().filter(|byte| **byte == newline).for_each(|byte| *byte = b'\n');
        }
        self.awaits_end =
            self.awaits_end && !text.split(|&byte| byte == b'\n').any(|line| line.trim_ascii() == END);
        Ok(Some(Block { text, lines_above }))
    }
}
