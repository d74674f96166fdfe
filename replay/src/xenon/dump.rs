//! The tables of xenon: pulses, events, PODs and summed waveforms. What does not exist is left blank.

use anyhow::{Context, Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::{
    Array, Detector, Event, FIXED_TIMES_NS, FRACTIONS, FrameDetails, Keys, Plan, PodDetails, Position, Pulse,
    StoredEvent, Waveform, XENON, XenonSettings, events_in, frame_time_in, pods_in,
};
use thresher_layout::FrameId;

use crate::columns::{Rounded, Schema};
use crate::dump::{DumpJob, RowWriter};
use crate::input::InputFaults;
use crate::recording::{Header, Record};

struct PulseRow {
    place: usize,
    pulse: Pulse,
    sample_ns: f32,
    drift_ns: Option<f64>,
}

pub fn pulses(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<PulseRow>::default()
        .column("pulse", |row| row.place)
        .column("kind", |row| row.pulse.kind().to_string())
        .column("start_ns", |row| in_ns(row.pulse.start, row.sample_ns))
        .column("length_ns", |row| in_ns(row.pulse.samples, row.sample_ns))
        .column("area_phe", |row| row.pulse.area_phe);
    let schema = with_position(schema, |row| row.pulse.position)
        .column("drift_ns", |row| row.drift_ns.map(Rounded::<1>))
        .column("detector", |row| row.pulse.detector().to_string())
        .column("channels", |row| row.pulse.channels)
        .column("saturated_channels", |row| row.pulse.saturated_channels)
        .column("positive_phe", |row| row.pulse.positive_phe)
        .column("negative_phe", |row| row.pulse.negative_phe)
        .column("height_phe", |row| row.pulse.height_phe)
        .column("peak_ns", |row| row.pulse.peak_ns)
        .column("rms_phe", |row| row.pulse.rms_phe)
        .column("asymmetry", |row| row.pulse.asymmetry)
        .columns(FRACTIONS.map(|percent| format!("fraction{percent}_ns")), |row, place| {
            row.pulse.fraction_ns[place]
        })
        .columns(FIXED_TIMES_NS.map(|time| format!("area{time}ns_phe")), |row, place| {
            row.pulse.fixed_phe[place]
        });
    of_events(job, schema, |id, (event, pulses, _), keys, out| {
        let sample_ns = keys.pods.sample_ns;
        let row = |(place, &pulse)| PulseRow {
            place,
            pulse,
            sample_ns,
            drift_ns: event.drift_ns(pulses, &pulse, sample_ns),
        };
        out.extend(id, pulses.iter().enumerate().map(row))
    })
}

struct EventRow {
    event: Event,
    s1: Option<Pulse>,
    s2: Option<Pulse>,
    drift_ns: Option<f64>,
    depth_mm: Option<f64>,
    time_ns: Option<u64>,
}

pub fn events(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<EventRow>::default()
        .column("class", |row| row.event.class().to_string())
        .column("pulses", |row| row.event.pulses)
        .column("scatters", |row| row.event.scatters)
        .column("vetoed", |row| row.event.is_vetoed())
        .column("s1_phe", |row| Some(row.s1?.area_phe))
        .column("s2_phe", |row| Some(row.s2?.area_phe))
        .column("drift_ns", |row| row.drift_ns.map(Rounded::<1>));
    let schema = with_position(schema, |row| row.s2.map_or(Position::NONE, |s2| s2.position))
        .column("depth_mm", |row| row.depth_mm.map(Rounded::<2>))
        .column("time_ns", |row| row.time_ns);
    of_events(job, schema, |id, (&event, pulses, frame_ns), keys, out| {
        let (s1, s2, sample_ns) = (event.s1(pulses).copied(), event.s2(pulses).copied(), keys.pods.sample_ns);
        let drift_ns = s2.and_then(|s2| event.drift_ns(pulses, &s2, sample_ns));
        let time_ns = keys
            .frame_time_ns(id.frame, frame_ns)
            .map(|ns| ns.saturating_add(event.time_ns(pulses, sample_ns)));
        out.extend(
            id,
            [EventRow { event, s1, s2, drift_ns, depth_mm: drift_ns.map(|ns| keys.depth_mm(ns)), time_ns }],
        )
    })
}

/// `rows` writes those of one event.
fn of_events<R>(
    job: DumpJob,
    schema: Schema<R>,
    rows: impl Fn(FrameId, StoredEvent, &Keys, &mut RowWriter<R>) -> Result<()>,
) -> Result<InputFaults> {
    let mut legend = Legend::default();
    job.table(schema, |record, header, out| {
        ensure!(
            !matches!(record, Record::Unjudged(_)),
            "these frames have not been judged: `thresher replay` finds their pulses"
        );
        let Record::Outcome(outcome) = record else { return Ok(()) };
        let (label, events) = (outcome.counts.label, events_in(&outcome.content.product));
        let keys = &legend.read(header)?.keys;
        for stored @ (event, ..) in
            events.with_context(|| format!("the pulses of chunk {} are unreadable", label.sequence))?
        {
            rows(
                FrameId { run: label.run, frame: label.first_frame.wrapping_add(event.place.into()) },
                stored,
                keys,
                out,
            )?;
        }
        Ok(())
    })
}

pub(super) fn with_position<R: 'static>(schema: Schema<R>, position: fn(&R) -> Position) -> Schema<R> {
    schema.columns(["x_mm", "y_mm", "energy", "chi2"], move |row, place| {
        let found @ Position { x_mm, y_mm, energy, chi2 } = position(row);
        found.exists().then(|| [x_mm, y_mm, energy, chi2][place])
    })
}

/// With no samples, it stands for an empty frame.
#[derive(Default)]
struct PodRow {
    channel_and_start: Option<[u32; 2]>,
    samples: Vec<u16>,
    sample_ns: f32,
    frame_time_ns: Option<u64>,
    /// A POD that was skipped has none.
    details: Option<PodDetails>,
}

/// In the frame's order, so that `import` makes the same frame of them.
pub fn pods(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<PodRow>::default()
        .columns(["channel", "start"], |row, place| Some(row.channel_and_start?[place]))
        .column("length_ns", |row| {
            row.channel_and_start.map(|_| in_ns(row.samples.len() as u32, row.sample_ns))
        })
        .column("baseline_counts", |row| Some(Rounded::<3>(row.details.as_ref()?.baseline_counts)))
        .column("area_phe", |row| Some(row.details.as_ref()?.area_phe))
        .column("mean_phe", |row| Some(row.details.as_ref()?.area_phe / row.samples.len() as f32))
        .column("height_phe", |row| Some(row.details.as_ref()?.height_phe))
        .column("saturated", |row| {
            let ranges = row.details.iter().flat_map(|details| &details.saturated);
            Vec::from_iter(ranges.map(|range| format!("{}..{}", range.start, range.end))).join(" ")
        })
        .column("samples", |row| row.samples.clone())
        .column("frame_time_ns", |row| row.frame_time_ns);
    let mut legend = Legend::default();
    job.stored_frames(schema, |id, frame, header, out| {
        let words = frame.words();
        let (Legend { plan, keys, .. }, frame_time_ns) = (legend.read(header)?, frame_time_in(words));
        let described = plan.as_ref().map_or(Vec::new(), |plan| FrameDetails::of(plan, words).pods());
        let rows = pods_in(words).map(|pod| {
            let place = described
                .binary_search_by_key(&(pod.channel, pod.start), |it| (it.channel.into(), it.times.start));
            let details =
                place.ok().map(|place| &described[place]).filter(|it| it.times.len() == pod.samples.len());
            PodRow {
                channel_and_start: Some([pod.channel, pod.start]),
                samples: pod.samples.into(),
                details: details.cloned(),
                sample_ns: keys.pods.sample_ns,
                frame_time_ns,
            }
        });
        out.extend(
            id,
            rows.chain(
                pods_in(words).next().is_none().then(|| PodRow { frame_time_ns, ..PodRow::default() }),
            ),
        )
    })
}

pub fn waveforms(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<(Detector, Array, u64, Vec<f32>)>::default()
        .column("detector", |row| row.0.to_string())
        .column("array", |row| row.1.to_string())
        .column("start_ns", |row| row.2)
        .column("samples_phe", |row| row.3.clone());
    let mut legend = Legend::default();
    job.stored_frames(schema, |id, frame, header, out| {
        let plan = legend.read(header)?.plan.as_ref().context("without a channel table there are no sums")?;
        for Waveform { detector, start, sums } in FrameDetails::of(plan, frame.words()).waveforms() {
            out.extend(
                id,
                sums.into_iter().map(|(array, sum)| (detector, array, in_ns(start, plan.sample_ns()), sum)),
            )?;
        }
        Ok(())
    })
}

/// To the nearest.
fn in_ns(samples: u32, sample_ns: f32) -> u64 {
    (f64::from(samples) * f64::from(sample_ns)).round() as u64
}

/// What the header of the recording being read says, decoded once for each.
#[derive(Default)]
struct Legend {
    header: Option<Header>,
    keys: Keys,
    plan: Option<Plan>,
}

impl Legend {
    fn read(&mut self, header: Option<&Header>) -> Result<&Self> {
        if let Some(header) =
            header.filter(|&new| !self.header.as_ref().is_some_and(|held| held.is_configured_as(new)))
        {
            let recorded =
                header.settings.as_ref().map(|json| Configuration::recorded(&XENON, json)).transpose()?;
            let mut configuration =
                recorded.unwrap_or_else(|| Configuration::of(&XENON, &XenonSettings::default()));
            configuration.tables.clone_from(&header.tables);
            configuration.check().context("a recording's header is unreadable")?;
            let keys = configuration.settings::<XenonSettings>().keys;
            *self = Self { header: Some(header.clone()), keys, plan: Plan::of(&configuration) };
        }
        Ok(self)
    }
}
