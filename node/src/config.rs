//! The flags that many commands share, and the selection that they resolve to.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use rustix::fs::Mode;
use thresher_kernels::{Backend, Engine, EngineOptions, Preset, Settings, SimdLevel};
use thresher_layout::chunk;
use thresher_layout::ring::{MAX_SLOTS, MIN_SLOTS, Shape};
use thresher_replay::input::InputFile;
use thresher_replay::ledger::hash_text;
use thresher_replay::recording::Header;

/// The limit for a file that people write: settings, a farm description, a secret.
const LARGEST_TEXT_BYTES: u64 = 1 << 20;
const MOST_THREADS: u64 = 1024;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Settings (applied in this order)")]
pub struct SettingsFlags {
    /// The settings to start from [default: default]
    #[arg(long, value_parser = one_of(&Preset::ALL))]
    pub preset: Option<Preset>,

    /// A file of settings, as `thresher config` prints them. It may leave any out
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,

    /// One setting; may be repeated
    #[arg(long, value_name = "SECTION.KEY=VALUE")]
    pub set: Vec<String>,
}

impl SettingsFlags {
    pub fn resolve(&self) -> Result<Settings> {
        let mut settings = Settings::preset(self.preset.unwrap_or(Preset::Default));
        if let Some(path) = &self.config {
            settings.apply_toml(&read_text(path)?).with_context(|| format!("in {}", path.display()))?;
        }
        self.adjust(settings)
    }

    /// Applies `--set` alone, to settings from elsewhere.
    fn adjust(&self, mut settings: Settings) -> Result<Settings> {
        for assignment in &self.set {
            settings.set(assignment).with_context(|| format!("in --set {assignment}"))?;
        }
        settings.check()?;
        Ok(settings)
    }

    /// Says which settings it chose, where there is a choice.
    pub fn for_input(&self, file: &InputFile) -> Result<Settings> {
        let name = file.path.display();
        let Some(recorded) = file.settings() else {
            if file.is_recording {
                log::info!("using the command line's settings, as {name} names none");
            }
            return self.resolve();
        };
        let (settings, whose) = if self.name_a_base() {
            (self.resolve()?, "the command line's settings, not those recorded in")
        } else {
            let recorded = serde_json::from_value(recorded.clone())
                .with_context(|| format!("cannot use the settings in {name} (give others with --preset)"))?;
            let whose = match self.set[..] {
                [] => "the settings recorded in",
                _ => "--set on top of the settings recorded in",
            };
            (self.adjust(recorded)?, whose)
        };
        log::info!("using {whose} {name} (hash {})", hash_text(settings.hash()));
        Ok(settings)
    }

    /// Whether the flags say what to start from.
    pub fn name_a_base(&self) -> bool {
        self.preset.is_some() || self.config.is_some()
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Backend (no effect on the verdicts)")]
pub struct EngineFlags {
    /// What runs the selection; auto takes cuda if it works, and else cpu
    #[arg(long, default_value = "auto", value_parser = one_of(&Backend::ALL))]
    pub backend: Backend,

    /// Worker threads on the CPU [default: one a core]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS))]
    pub threads: Option<usize>,

    /// The instructions that the cpu backend uses [default: the best there is]
    #[arg(long, value_parser = one_of(&SimdLevel::ALL))]
    pub simd: Option<SimdLevel>,
}

impl EngineFlags {
    pub fn options(self) -> EngineOptions {
        EngineOptions { backend: self.backend, threads: self.threads, simd: self.simd }
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct ChunkBytesFlag {
    /// The size of a raw chunk
    #[arg(long, value_name = "N", default_value_t = chunk::DEFAULT_BYTES, value_parser = parse_chunk_bytes)]
    pub chunk_bytes: usize,
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct RingFlags {
    /// The slots of a new ring
    #[arg(long, value_name = "N", default_value_t = 64,
        value_parser = RangedU64ValueParser::<usize>::new().range(MIN_SLOTS as u64..=MAX_SLOTS as u64))]
    slots: usize,

    /// The largest chunk that a slot of a new ring holds
    #[arg(long, value_name = "N", default_value_t = chunk::DEFAULT_BYTES, value_parser = parse_chunk_bytes)]
    chunk_bytes: usize,
}

impl RingFlags {
    pub fn shape(self) -> Shape {
        Shape { slots: self.slots, chunk_bytes: self.chunk_bytes }
    }
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct StoreFlags {
    /// Start a new file at this size
    #[arg(long, value_name = "N", default_value_t = 1 << 30, value_parser = clap::value_parser!(u64).range(1..))]
    pub file_bytes: u64,

    /// Open the ring and the output to the owner's group [default: to the owner alone]
    #[arg(long)]
    group_access: bool,
}

impl StoreFlags {
    /// Holds for every file that the process creates from now on.
    pub fn restrict_access(self) {
        rustix::process::umask(if self.group_access { Mode::RWXO } else { Mode::RWXG | Mode::RWXO });
    }
}

pub fn parse_positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (1e-3..=1e12).contains(number))
        .ok_or("give a number from 0.001 to 1e12")
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    parse_positive(text).map(Duration::from_secs_f64)
}

pub fn parse_chunk_bytes(text: &str) -> Result<usize, String> {
    let (least, most) = (chunk::EMPTY_BYTES, chunk::MAX_BYTES);
    let bytes = text.parse().ok().filter(|&bytes| chunk::is_valid_size(bytes));
    bytes.ok_or(format!("give a number of bytes from {least} to {most} that is a multiple of 4"))
}

/// Parses one of `choices`, and lists them in the help.
pub fn one_of<T>(choices: &'static [T]) -> impl TypedValueParser<Value = T>
where
    T: ToString + Copy + Send + Sync,
{
    PossibleValuesParser::new(choices.iter().map(T::to_string)).map(|name| {
        *choices.iter().find(|choice| choice.to_string() == name).expect("it is a possible value")
    })
}

/// Reads a small file of UTF-8.
pub fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_TEXT_BYTES + 1).read_to_string(&mut text))
        .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    ensure!(
        text.len() as u64 <= LARGEST_TEXT_BYTES,
        "{} is over 1 MiB: is it the right file?",
        path.display()
    );
    Ok(text)
}

/// Settings, and an engine that runs them.
pub struct Selection {
    pub settings: Settings,
    pub hash: u64,
    pub engine: Engine,
    pub workers: usize,
}

impl Selection {
    pub fn new(settings: Settings, flags: EngineFlags) -> Result<Self> {
        let engine = Engine::new(&settings, flags.options())?;
        Ok(Self { settings, hash: settings.hash(), workers: engine.workers(), engine })
    }
}

/// The header of a file of chunks that these settings have judged.
pub fn header(settings: &Settings, run: u32, chunk_bytes: usize) -> Header {
    let settings_hash = Some(hash_text(settings.hash()));
    Header { settings: Some(serde_json::json!(settings)), settings_hash, ..Header::new(run, chunk_bytes) }
}
