//! The tables of xenon: pulses, events, PODs and summed waveforms. What does not exist is left blank.

use anyhow::{Context, Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::{
    Array, Detector, Event, FIXED_TIMES_NS, FRACTIONS, FrameDetails, Plan, PodDetails, Position, Pulse,
    SAMPLE_NS, Waveform, XENON, XenonSettings, events_in, pods_in,
};
use thresher_layout::FrameId;

use crate::columns::{Rounded, Schema};
use crate::dump::{DumpJob, RowWriter};
use crate::input::InputFaults;
use crate::recording::{Header, Record};

struct PulseRow {
    place: usize,
    pulse: Pulse,
    drift_ns: Option<f64>,
}

pub fn pulses(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<PulseRow>::default()
        .column("pulse", |row| row.place)
        .column("kind", |row| row.pulse.kind().to_string())
        .column("start_ns", |row| in_ns(row.pulse.start))
        .column("length_ns", |row| in_ns(row.pulse.samples))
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
    of_events(job, schema, |id, event, pulses, out| {
        let row = |(place, &pulse)| PulseRow { place, pulse, drift_ns: event.drift_ns(pulses, &pulse) };
        out.extend(id, pulses.iter().enumerate().map(row))
    })
}

struct EventRow {
    event: Event,
    s1: Option<Pulse>,
    s2: Option<Pulse>,
    drift_ns: Option<f64>,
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
    let schema = with_position(schema, |row| row.s2.map_or(Position::NONE, |s2| s2.position));
    of_events(job, schema, |id, &event, pulses, out| {
        let (s1, s2) = (event.s1(pulses).copied(), event.s2(pulses).copied());
        out.extend(id, [EventRow { event, s1, s2, drift_ns: s2.and_then(|s2| event.drift_ns(pulses, &s2)) }])
    })
}

/// `rows` writes those of one event.
fn of_events<R>(
    job: DumpJob,
    schema: Schema<R>,
    rows: impl Fn(FrameId, &Event, &[Pulse], &mut RowWriter<R>) -> Result<()>,
) -> Result<InputFaults> {
    job.table(schema, |record, _, out| {
        ensure!(
            !matches!(record, Record::Unjudged(_)),
            "these frames have not been judged: `thresher replay` finds their pulses"
        );
        let Record::Outcome(outcome) = record else { return Ok(()) };
        let (label, events) = (outcome.counts.label, events_in(&outcome.content.product));
        for (event, pulses) in
            events.with_context(|| format!("the pulses of chunk {} are unreadable", label.sequence))?
        {
            rows(
                FrameId { run: label.run, frame: label.first_frame.wrapping_add(event.place.into()) },
                event,
                pulses,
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
    /// A POD that was skipped has none.
    details: Option<PodDetails>,
}

/// In the frame's order, so that `import` makes the same frame of them.
pub fn pods(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<PodRow>::default()
        .columns(["channel", "start"], |row, place| Some(row.channel_and_start?[place]))
        .column("length_ns", |row| row.channel_and_start.map(|_| in_ns(row.samples.len() as u32)))
        .column("baseline_counts", |row| Some(Rounded::<3>(row.details.as_ref()?.baseline_counts)))
        .column("area_phe", |row| Some(row.details.as_ref()?.area_phe))
        .column("mean_phe", |row| Some(row.details.as_ref()?.area_phe / row.samples.len() as f32))
        .column("height_phe", |row| Some(row.details.as_ref()?.height_phe))
        .column("saturated", |row| {
            let ranges = row.details.iter().flat_map(|details| &details.saturated);
            Vec::from_iter(ranges.map(|range| format!("{}..{}", range.start, range.end))).join(" ")
        })
        .column("samples", |row| row.samples.clone());
    let mut legend = Legend::default();
    job.stored_frames(schema, |id, frame, header, out| {
        let words = frame.words();
        let described =
            legend.plan_of(header)?.map_or(Vec::new(), |plan| FrameDetails::of(plan, words).pods());
        let rows = pods_in(words).map(|pod| {
            let place = described
                .binary_search_by_key(&(pod.channel, pod.start), |it| (it.channel.into(), it.times.start));
            let details =
                place.ok().map(|place| &described[place]).filter(|it| it.times.len() == pod.samples.len());
            PodRow {
                channel_and_start: Some([pod.channel, pod.start]),
                samples: pod.samples.into(),
                details: details.cloned(),
            }
        });
        out.extend(id, rows.chain(words.is_empty().then(PodRow::default)))
    })
}

pub fn waveforms(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<(Detector, Array, u32, Vec<f32>)>::default()
        .column("detector", |row| row.0.to_string())
        .column("array", |row| row.1.to_string())
        .column("start_ns", |row| in_ns(row.2))
        .column("samples_phe", |row| row.3.clone());
    let mut legend = Legend::default();
    job.stored_frames(schema, |id, frame, header, out| {
        let plan = legend.plan_of(header)?.context("without a channel table there are no sums")?;
        for Waveform { detector, start, sums } in FrameDetails::of(plan, frame.words()).waveforms() {
            out.extend(id, sums.into_iter().map(|(array, sum)| (detector, array, start, sum)))?;
        }
        Ok(())
    })
}

fn in_ns(samples: u32) -> u64 {
    u64::from(samples) * u64::from(SAMPLE_NS)
}

/// What the header of the recording being read says, decoded once for each.
#[derive(Default)]
struct Legend(Option<(Header, Option<Plan>)>);

impl Legend {
    fn plan_of(&mut self, header: Option<&Header>) -> Result<Option<&Plan>> {
        let Some(header) = header else { return Ok(None) };
        if !self.0.as_ref().is_some_and(|(held, _)| held.is_configured_as(header)) {
            let recorded =
                header.settings.as_ref().map(|json| Configuration::recorded(&XENON, json)).transpose()?;
            let mut configuration =
                recorded.unwrap_or_else(|| Configuration::of(&XENON, &XenonSettings::default()));
            configuration.tables.clone_from(&header.tables);
            configuration.check().context("a recording's header is unreadable")?;
            self.0 = Some((header.clone(), Plan::of(&configuration)));
        }
        Ok(self.0.as_ref().and_then(|(_, plan)| plan.as_ref()))
    }
}
