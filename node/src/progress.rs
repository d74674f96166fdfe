//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// The bar goes away when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    logged: Instant,
}

impl Progress {
    pub fn of_bytes(total: u64) -> Self {
        Self::new(total, "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left")
    }

    /// Follows what is read from `source`, whose size may be unknown.
    pub fn of_reading(source: impl Read, total: Option<u64>) -> impl Read {
        let progress =
            total.map_or_else(|| Self::new(0, "{spinner} {bytes}, {bytes_per_sec}"), Self::of_bytes);
        Reading { source, progress }
    }

    /// For work in any other unit.
    /// Passes on so many items.
    pub fn of_items<T>(items: impl Iterator<Item = T>, total: u64) -> impl Iterator<Item = T> {
        let mut progress = Self::of_steps(total);
        (1..).zip(items).map(move |(done, item)| {
            progress.set(done);
            item
        })
    }

    pub fn of_steps(total: u64) -> Self {
        Self::new(total, "{wide_bar} {percent} %, {eta} left")
    }

    fn new(total: u64, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, logged: Instant::now() }
    }

    pub fn set(&mut self, done: u64) {
        self.bar.set_position(done);
        if self.bar.is_hidden() && self.logged.elapsed() >= LOG_INTERVAL {
            match self.bar.length() {
                Some(total @ 1..) => log::info!("{:.0} % done", 100.0 * done as f64 / total as f64),
                _ => log::info!("{} MB done", done / 1_000_000),
            }
            self.logged = Instant::now();
        }
    }
}

struct Reading<R> {
    source: R,
    progress: Progress,
}

impl<R: Read> Read for Reading<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.source.read(buffer)?;
        self.progress.set(self.progress.bar.position() + bytes as u64);
        Ok(bytes)
    }
}
