//! Pulses, events, PODs and summed waveforms as CSV. What does not exist is left blank.

use std::fmt::{self, Display};
use std::io::Write;

use anyhow::{Context, Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::{
    Event, FIXED_TIMES_NS, FRACTIONS, FrameDetails, Plan, PodDetails, Position, Pulse, SAMPLE_NS, Waveform,
    XENON, XenonSettings, events_in, pods_in,
};
use thresher_layout::FrameId;

use crate::dump::DumpJob;
use crate::input::InputFaults;
use crate::recording::{Header, Record};

/// What a row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Pulses,
    Events,
    /// This and the next are of the frames that are stored whole.
    Pods,
    Waveforms,
}

impl Listing {
    fn columns(self) -> String {
        match self {
            Self::Pulses => format!(
                "pulse,kind,start_ns,length_ns,area_phe,x_mm,y_mm,energy,chi2,drift_ns,detector,channels,\
                 saturated_channels,positive_phe,negative_phe,height_phe,peak_ns,rms_phe,asymmetry{}{}",
                String::from_iter(FRACTIONS.map(|percent| format!(",fraction{percent}_ns"))),
                String::from_iter(FIXED_TIMES_NS.map(|time| format!(",area{time}ns_phe"))),
            ),
            Self::Events => {
                "class,pulses,scatters,vetoed,s1_phe,s2_phe,drift_ns,x_mm,y_mm,energy,chi2".into()
            }
            Self::Pods => {
                "channel,start,length_ns,baseline_counts,area_phe,mean_phe,height_phe,saturated,samples"
                    .into()
            }
            Self::Waveforms => "detector,array,start_ns,samples_phe".into(),
        }
    }
}

pub fn dump(job: DumpJob, listing: Listing) -> Result<InputFaults> {
    if matches!(listing, Listing::Pulses | Listing::Events) {
        return job.table(&listing.columns(), |record, _, out| write_product(record, listing, out));
    }
    let mut legend = Legend::default();
    job.stored_frames(&listing.columns(), |id, frame, header, out| {
        let plan = legend.plan_of(header)?;
        match listing {
            Listing::Pods => write_pods(id, frame.words(), plan, out),
            _ => write_waveforms(
                id,
                frame.words(),
                plan.context("without a channel table there are no sums")?,
                out,
            ),
        }
    })
}

fn write_product(record: &Record, listing: Listing, out: &mut impl Write) -> Result<()> {
    ensure!(
        !matches!(record, Record::Unjudged(_)),
        "these frames have not been judged: `thresher replay` finds their pulses"
    );
    let Record::Outcome(outcome) = record else { return Ok(()) };
    let label = outcome.counts.label;
    let events = events_in(&outcome.content.product);
    for (event, pulses) in
        events.with_context(|| format!("the pulses of chunk {} are unreadable", label.sequence))?
    {
        let id = format!("{},{}", label.run, label.first_frame.wrapping_add(event.place.into()));
        if listing == Listing::Events {
            write_event(&id, event, pulses, out)?;
            continue;
        }
        for (place, pulse) in pulses.iter().enumerate() {
            write!(out, "{id},{place},")?;
            write_pulse(pulse, event.drift_ns(pulses, pulse), out)?;
        }
    }
    Ok(())
}

fn write_pulse(pulse: &Pulse, drift_ns: Option<f64>, out: &mut impl Write) -> Result<()> {
    let Pulse { channels, saturated_channels, area_phe, .. } = *pulse;
    let [start, length] =
        [pulse.start, pulse.samples].map(|samples| u64::from(samples) * u64::from(SAMPLE_NS));
    write!(out, "{},{start},{length},{area_phe},{},", pulse.kind(), Located(pulse.position))?;
    write!(out, "{:.1},{},{channels},{saturated_channels}", Blank(drift_ns), pulse.detector())?;
    let Pulse { positive_phe, negative_phe, height_phe, peak_ns, rms_phe, asymmetry, .. } = *pulse;
    let figures = [positive_phe, negative_phe, height_phe, peak_ns, rms_phe, asymmetry];
    for figure in figures.into_iter().chain(pulse.fraction_ns).chain(pulse.fixed_phe) {
        write!(out, ",{figure}")?;
    }
    Ok(writeln!(out)?)
}

fn write_event(id: &str, event: &Event, pulses: &[Pulse], out: &mut impl Write) -> Result<()> {
    let (s1, s2) = (event.s1(pulses), event.s2(pulses));
    let [s1_phe, s2_phe] = [s1, s2].map(|pulse| Blank(pulse.map(|pulse| pulse.area_phe)));
    let (drift, vetoed) = (Blank(s2.and_then(|s2| event.drift_ns(pulses, s2))), u8::from(event.is_vetoed()));
    let position = Located(s2.map_or(Position::NONE, |s2| s2.position));
    let (class, count, scatters) = (event.class(), pulses.len(), event.scatters);
    Ok(writeln!(out, "{id},{class},{count},{scatters},{vetoed},{s1_phe},{s2_phe},{drift:.1},{position}")?)
}

/// In the frame's order, so that `import` makes the same frame of them. Those that were skipped have no figures.
fn write_pods(
    FrameId { run, frame }: FrameId,
    words: &[u32],
    plan: Option<&Plan>,
    out: &mut impl Write,
) -> Result<()> {
    let described = plan.map_or(Vec::new(), |plan| FrameDetails::of(plan, words).pods());
    if words.is_empty() {
        writeln!(out, "{run},{frame},,,,,,,,,")?;
    }
    for pod in pods_in(words) {
        let length = pod.samples.len();
        write!(out, "{run},{frame},{},{},{},", pod.channel, pod.start, length as u64 * u64::from(SAMPLE_NS))?;
        let place = described
            .binary_search_by_key(&(pod.channel, pod.start), |it| (it.channel.into(), it.times.start));
        match place.ok().map(|place| &described[place]).filter(|it| it.times.len() == length) {
            Some(PodDetails { baseline_counts, area_phe, height_phe, saturated, .. }) => {
                let ranges =
                    Vec::from_iter(saturated.iter().map(|range| format!("{}..{}", range.start, range.end)));
                let mean = area_phe / length as f32;
                write!(out, "{baseline_counts:.3},{area_phe},{mean},{height_phe},{},", Spaced(&ranges))
            }
            None => write!(out, ",,,,,"),
        }?;
        writeln!(out, "{}", Spaced(pod.samples))?;
    }
    Ok(())
}

fn write_waveforms(
    FrameId { run, frame }: FrameId,
    words: &[u32],
    plan: &Plan,
    out: &mut impl Write,
) -> Result<()> {
    for Waveform { detector, start, sums } in FrameDetails::of(plan, words).waveforms() {
        for (array, sum) in sums {
            let start = u64::from(start) * u64::from(SAMPLE_NS);
            writeln!(out, "{run},{frame},{detector},{array},{start},{}", Spaced(&sum))?;
        }
    }
    Ok(())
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

pub(super) struct Blank<T>(pub Option<T>);

impl<T: Display> Display for Blank<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |value| value.fmt(out))
    }
}

/// The columns `x_mm,y_mm,energy,chi2`.
pub(super) struct Located(pub Position);

impl Display for Located {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Position { x_mm, y_mm, energy, chi2 } = self.0;
        if self.0.exists() { write!(out, "{x_mm},{y_mm},{energy},{chi2}") } else { out.write_str(",,,") }
    }
}

struct Spaced<'a, T>(&'a [T]);

impl<T: Display> Display for Spaced<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(place, item)| write!(out, "{}{item}", if place == 0 { "" } else { " " }))
    }
}
