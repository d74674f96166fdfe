//! Trigger lines: each is a reason to keep frames, with a name, cuts and a prescale of its own.

use serde::{Deserialize, Serialize};

use crate::compute::schema::{Key, Section};

/// A stored frame has a bit for each, and one may be the implied line of the signal.
const MAX_LINES: usize = 31;
/// Of the kinds that the backends evaluate.
pub(crate) const MAX_OF_A_KIND: usize = 4;
const SIGNAL: &str = "signal";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LineKind {
    #[default]
    Signal,
    MissingEnergy,
    Track,
    Hits,
    Random,
}

/// Declares `Line` and `SECTION` from one list of the cuts, with the kinds that take each.
macro_rules! line_with_cuts {
    ($($(#[doc = $doc:literal])* $cut:ident: $type:ty, in $low:literal..=$high:literal, for $($kind:ident)|*;)*) => {
        /// A cut that is left out cuts nothing, unless its description says otherwise.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Line {
            pub name: String,
            pub kind: LineKind,
            #[serde(default = "every_one")]
            pub prescale: u32,
            $(pub $cut: Option<$type>,)*
        }

        impl Line {
            fn cut_of_another_kind(&self) -> Option<&'static str> {
                [$((self.$cut.is_some() && !matches!(self.kind, $(LineKind::$kind)|*)).then_some(stringify!($cut))),*].into_iter().flatten().next()
            }
        }

        pub(super) const SECTION: Section = Section {
            name: "line",
            doc: &[
                " Trigger lines. A file that has any replaces them all; without one of kind \"signal\", the signal is kept whole.",
                " docs/selection.md lists the cuts of each kind.",
            ],
            keys: &[
                Key { name: "name", doc: &[], type_name: "String", range: None },
                Key { name: "kind", doc: &[" \"signal\", \"missing_energy\", \"track\", \"hits\" or \"random\"."], type_name: "LineKind", range: None },
                Key { name: "prescale", doc: &[" Keep one in this many of the frames that fire. 0 only counts them."], type_name: "u32", range: Some(0.0..=4e9) },
                $(Key { name: stringify!($cut), doc: &[$($doc),*], type_name: stringify!($type), range: Some($low as f64..=$high as f64) },)*
            ],
        };
    };
}

line_with_cuts! {
    /// The candidate scores under this; by default, under `score.threshold`.
    max_score: f32, in 0..=1e4, for Signal | MissingEnergy;
    /// The muon mass less the three tracks' energies is over this.
    min_missing_mev: f32, in -1000..=1000, for MissingEnergy;
    /// And under this.
    max_missing_mev: f32, in -1000..=1000, for MissingEnergy;
    /// The track's momentum is over this.
    min_momentum_mev: f32, in 0..=1e6, for Track;
    /// And under this.
    max_momentum_mev: f32, in 0..=1e6, for Track;
    /// The size of its tan(dip) is over this.
    min_tan_dip: f32, in 0..=100, for Track;
    /// And under this.
    max_tan_dip: f32, in 0..=100, for Track;
    /// The chi2 of its fit is under this.
    max_chi2: f32, in 0..=1e6, for Track;
    /// 1 or -1; 0 is either.
    charge: i32, in -1..=1, for Track;
    /// The frame has at least so many hits in the four layers together; by default, one.
    min_hits: u32, in 0..=4e9, for Hits;
    /// And at least so many layers have a hit.
    min_layers: u32, in 0..=4, for Hits;
}

fn every_one() -> u32 {
    1
}

/// The names of the counters of the frames that fire a line, and of those that its prescale keeps.
pub fn line_counters(line: &str) -> [String; 2] {
    ["fired", "kept"].map(|count| format!("line_{line}_{count}"))
}

impl Line {
    pub fn new(name: &str, kind: LineKind, prescale: u32) -> Self {
        Self { name: name.into(), kind, prescale, ..Self::default() }
    }
}

pub(super) fn usual() -> Vec<Line> {
    vec![
        Line::new(SIGNAL, LineKind::Signal, 1),
        Line {
            max_score: Some(14.0),
            min_missing_mev: Some(5.0),
            ..Line::new("missing_energy", LineKind::MissingEnergy, 10)
        },
        Line {
            min_momentum_mev: Some(30.0),
            max_momentum_mev: Some(60.0),
            max_chi2: Some(30.0),
            charge: Some(1),
            ..Line::new("alignment", LineKind::Track, 100_000)
        },
    ]
}

/// The lines as they are given, and then one of the signal if there is none.
pub(crate) fn with_signal(lines: &[Line]) -> Vec<Line> {
    let lacks_signal = lines.iter().all(|line| line.kind != LineKind::Signal);
    lines.iter().cloned().chain(lacks_signal.then(|| Line::new(SIGNAL, LineKind::Signal, 1))).collect()
}

/// Says what is wrong with them.
pub(crate) fn check(lines: &[Line]) -> Result<(), String> {
    let is_plain = |letter: u8| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'_');
    if lines.len() > MAX_LINES {
        return Err(format!("there are {} lines, and the most is {MAX_LINES}", lines.len()));
    }
    let lines = with_signal(lines);
    for (place, line @ Line { name, kind, .. }) in lines.iter().enumerate() {
        if !(1..=32).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err(format!(
                "{name:?} is no name for a line: use up to 32 lower-case letters, digits and underscores"
            ));
        }
        if lines[..place].iter().any(|earlier| earlier.name == *name) {
            let summary =
                if name == SIGNAL { ", which is the line of the signal unless another is given" } else { "" };
            return Err(format!("two lines are named {name}{summary}"));
        }
        if let Some(cut) = line.cut_of_another_kind() {
            return Err(format!("line {name} is of kind \"{kind}\", which has no cut {cut}"));
        }
        if line.ranges().iter().any(|[least, greatest]| least >= greatest) {
            return Err(format!("line {name} can never fire, as a least value is not under the greatest"));
        }
        let alike = lines.iter().filter(|other| other.kind == *kind).count();
        if matches!(kind, LineKind::Track | LineKind::MissingEnergy) && alike > MAX_OF_A_KIND {
            return Err(format!(
                "there are {alike} lines of kind \"{kind}\", and the most is {MAX_OF_A_KIND}"
            ));
        }
    }
    Ok(())
}

fn range(least: Option<f32>, greatest: Option<f32>) -> [f32; 2] {
    [least.unwrap_or(f32::MIN), greatest.unwrap_or(f32::MAX)]
}

impl Line {
    /// The least and the greatest momentum, tan(dip) and missing energy.
    pub(crate) fn ranges(&self) -> [[f32; 2]; 3] {
        [
            range(self.min_momentum_mev, self.max_momentum_mev),
            range(self.min_tan_dip, self.max_tan_dip),
            range(self.min_missing_mev, self.max_missing_mev),
        ]
    }
}
