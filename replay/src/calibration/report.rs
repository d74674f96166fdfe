//! A calibration as one page of HTML, which needs no script and nothing from outside.

use std::path::PathBuf;

use html_escape::encode_text;
use thresher_layout::Histogram;

use super::{Calibration, Constant};
use crate::recording::build;

const STYLE: &str =
    "body { font: 15px/1.5 system-ui, sans-serif; max-width: 76em; margin: 2em auto; padding: 0 1em }
    figure { display: inline-block; width: 17.5em; margin: 0.5em; vertical-align: top; font-size: 14px }
    svg { font-size: 14px; overflow: visible } polyline { fill: none; stroke: currentColor; stroke-width: 2 }
    .before { color: #b45309 } .after { color: #1d4ed8 } polyline.before { stroke-dasharray: 4 2 }
    td, th { padding: 0 0.8em; text-align: right } summary { cursor: pointer }";
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 150.0;

pub(super) fn page(calibration: &Calibration, inputs: &[PathBuf]) -> String {
    let inputs = Vec::from_iter(inputs.iter().map(|path| path.to_string_lossy())).join(", ");
    let list = |title: &str, sentences: &[String]| {
        let items =
            String::from_iter(sentences.iter().map(|text| format!("<li>{}</li>\n", encode_text(text))));
        if items.is_empty() { items } else { format!("<h2>{title}</h2>\n<ul>\n{items}</ul>\n") }
    };
    let parts = calibration.constants.chunk_by(|one, next| one.part == next.part);
    format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\n\
         <title>Calibration</title><style>{STYLE}</style>\n<h1>Calibration</h1>\n<p>Of {}, by thresher {}.</p>\n{}{}\
         <h2><span class=before>Before</span> (dashed) and <span class=after>after</span></h2>\n{}\
         <h2>Constants</h2>\n<p>An error is one standard deviation. <code>constants.csv</code> has the same rows.</p>\n{}",
        encode_text(&inputs),
        build(),
        list("Measured", &calibration.findings),
        list("Not determined", &calibration.undetermined),
        String::from_iter(calibration.pictures.iter().map(picture)),
        String::from_iter(parts.map(table)),
    )
}

/// Each curve is scaled to the same area.
fn picture(histograms: &[Histogram; 2]) -> String {
    let axis = &histograms[0].axes[0];
    let shares = histograms.each_ref().map(|histogram| {
        let (bins, entries) = (&histogram.counts[1..=axis.bins as usize], histogram.entries().max(1));
        Vec::from_iter(bins.iter().map(|&count| count as f64 / entries as f64))
    });
    let top = shares.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    let curve = |(shares, class): (&Vec<f64>, &str)| {
        let step = |(bin, share): (usize, &f64)| {
            let [left, right] = [bin, bin + 1].map(|edge| WIDTH * edge as f64 / f64::from(axis.bins));
            format!("{left:.1},{0:.1} {right:.1},{0:.1} ", HEIGHT * (1.0 - share / top))
        };
        format!(
            "<polyline class={class} points='{}'/>",
            String::from_iter(shares.iter().enumerate().map(step))
        )
    };
    let tick = |share: f64| {
        let (x, value) = (WIDTH * share, axis.low + share as f32 * (axis.high - axis.low));
        format!(
            "<path d='M{x},{HEIGHT}v5' stroke=gray /><text x={x} y={} text-anchor=middle>{value}</text>",
            HEIGHT + 20.0
        )
    };
    format!(
        "<figure><svg role=img viewBox='-15 -5 {} {}'><path d='M0,{HEIGHT}h{WIDTH}' stroke=gray />{}{}</svg>\
         <figcaption>{}<br><span class=before>{}</span> and <span class=after>{}</span> entries</figcaption></figure>\n",
        WIDTH + 30.0,
        HEIGHT + 30.0,
        String::from_iter([0.0, 0.25, 0.5, 0.75, 1.0].map(tick)),
        String::from_iter(shares.iter().zip(["before", "after"]).map(curve)),
        encode_text(&axis.label),
        histograms[0].entries(),
        histograms[1].entries(),
    )
}

fn table(constants: &[Constant]) -> String {
    let row = |Constant { id, name, before, after, error, .. }: &Constant| {
        let error = error.map_or("too few data".into(), |error| format!("{error:.4}"));
        format!("<tr><td>{}<td>{name}<td>{before:.4}<td>{after:.4}<td>{error}\n", encode_text(id))
    };
    format!(
        "<details><summary>{0}: {1} constants</summary>\n<table><tr><th>{0}<th>constant<th>before<th>after<th>error\n{2}\
         </table></details>\n",
        constants[0].part,
        constants.len(),
        String::from_iter(constants.iter().map(row)),
    )
}
