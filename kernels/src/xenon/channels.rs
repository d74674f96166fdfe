//! The channel table, which is all that the selection knows of a detector.

use serde::{Deserialize, Serialize};

/// The name of the table that holds the [`Channels`].
pub const CHANNELS: &str = "channels";
/// Low-gain partners count too. The limit is set by the shared memory of a warp.
pub(super) const MAX_READOUTS: usize = 4096;
const MAX_TOP_CHANNELS: usize = 1024;
const MAX_GAIN: f32 = 1000.0;
const MAX_POSITION_MM: f32 = 1e5;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    zerocopy::IntoBytes,
    zerocopy::Immutable,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum Array {
    Top,
    Bottom,
    Skin,
    Od,
}

/// What has a summed waveform, and pulses, of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum Detector {
    Tpc,
    Skin,
    Od,
}

impl Detector {
    pub const ALL: [Self; 3] = [Self::Tpc, Self::Skin, Self::Od];
}

impl Array {
    pub const ALL: [Self; 4] = [Self::Top, Self::Bottom, Self::Skin, Self::Od];

    pub fn detector(self) -> Detector {
        match self {
            Self::Top | Self::Bottom => Detector::Tpc,
            Self::Skin => Detector::Skin,
            Self::Od => Detector::Od,
        }
    }
}

/// One photosensor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    pub id: u16,
    pub array: Array,
    /// Photoelectrons for a count and sample. With 0 the channel is off.
    pub gain: f32,
    /// In mm. Only the top array needs them.
    pub x: f32,
    pub y: f32,
    /// Channels of one group share the shape of their light response.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub low: Option<LowGain>,
}

/// A second channel on the same sensor, which stands in when the first saturates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LowGain {
    pub id: u16,
    pub gain: f32,
}

/// Anything that sends PODs: a channel or a low-gain partner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Readout {
    pub id: u16,
    pub array: Array,
    pub gain: f32,
    pub is_low_gain: bool,
}

/// In the order of their ids.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Channel>")]
pub struct Channels(Vec<Channel>);

impl Channels {
    pub fn new(mut channels: Vec<Channel>) -> Result<Self, String> {
        channels.sort_by_key(|channel| channel.id);
        channels.dedup();
        let table = Self(channels);
        let mut ids = Vec::from_iter(table.readouts().map(|readout| readout.id));
        ids.sort_unstable();
        if let Some([twice, _]) = ids.array_windows().find(|[one, next]| one == next) {
            return Err(format!("channel {twice} stands twice, with different values"));
        }
        if ids.len() > MAX_READOUTS || table.top().count() > MAX_TOP_CHANNELS {
            return Err(format!(
                "it may have {MAX_READOUTS} channels, and {MAX_TOP_CHANNELS} of them on top"
            ));
        }
        if let Some(Readout { id, gain, .. }) =
            table.readouts().find(|readout| !(0.0..=MAX_GAIN).contains(&readout.gain))
        {
            return Err(format!(
                "channel {id} has the gain {gain}, and it must be from 0 to {MAX_GAIN} photoelectrons for a \
                 count and sample"
            ));
        }
        let is_near = |mm: f32| mm.abs() <= MAX_POSITION_MM;
        if let Some(far) = table.iter().find(|channel| !is_near(channel.x) || !is_near(channel.y)) {
            return Err(format!("channel {} is not within {MAX_POSITION_MM} mm of the axis", far.id));
        }
        if table.iter().all(|channel| channel.gain == 0.0) {
            return Err("it lists no channel that is on".into());
        }
        Ok(table)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Channel> + Clone {
        self.0.iter()
    }

    pub fn top(&self) -> impl Iterator<Item = &Channel> + Clone {
        self.iter().filter(|channel| channel.array == Array::Top)
    }

    /// The top channels that are on. A light pattern has a signal for each, in this order.
    pub fn sensors(&self) -> impl Iterator<Item = &Channel> + Clone {
        self.top().filter(|channel| channel.gain > 0.0)
    }

    /// The channels, and then their partners. Histograms go by the place in this list.
    pub fn readouts(&self) -> impl Iterator<Item = Readout> + Clone {
        let high = self.iter().map(|&Channel { id, array, gain, .. }| Readout {
            id,
            array,
            gain,
            is_low_gain: false,
        });
        high.chain(self.iter().filter_map(|&Channel { array, low, .. }| {
            low.map(|LowGain { id, gain }| Readout { id, array, gain, is_low_gain: true })
        }))
    }

    /// The median distance from a top channel to the nearest other, or 1 mm where there is none.
    pub fn pitch_mm(&self) -> f32 {
        let nearest = |one: &Channel| {
            let squares = self.top().map(|other| (one.x - other.x).powi(2) + (one.y - other.y).powi(2));
            squares.filter(|&square| square > 1e-6).min_by(f32::total_cmp)
        };
        let mut squares = Vec::from_iter(self.top().filter_map(nearest));
        squares.sort_by(f32::total_cmp);
        squares.get(squares.len() / 2).map_or(1.0, |square| square.sqrt())
    }
}

impl TryFrom<Vec<Channel>> for Channels {
    type Error = String;

    fn try_from(channels: Vec<Channel>) -> Result<Self, String> {
        Self::new(channels)
    }
}
