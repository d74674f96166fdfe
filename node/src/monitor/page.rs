//! The page as one piece of HTML, which asks for nothing from outside.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::selections;

const HTML: &str = include_str!("../../web/index.html");
const STYLE: &str =
    concat!(include_str!("../../web/vendor/uPlot.min.css"), include_str!("../../web/style.css"));
const SCRIPT: &str = concat!(
    "/* uPlot\n",
    include_str!("../../web/vendor/uPlot.LICENSE"),
    "*/\n",
    include_str!("../../web/vendor/uPlot.iife.min.js"),
    include_str!("../../web/common.js"),
    include_str!("../../web/plot.js"),
    include_str!("../../web/problems.js"),
    include_str!("../../web/overview.js"),
    include_str!("../../web/frames.js"),
    include_str!("../../web/histograms.js"),
);
const MAIN: &str = include_str!("../../web/main.js");
/// How the page begins.
const SIGNATURE: &[u8] = b"<!doctype html><!-- thresher -->";

/// It fetches its data every second.
pub fn live() -> String {
    around("null")
}

pub fn report(view: &str) -> String {
    // No file name can then end the element that holds the data.
    around(&view.replace('<', r"\u003c"))
}

pub fn is_report(path: &Path) -> bool {
    let mut start = [0; SIGNATURE.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == SIGNATURE
}

fn around(json: &str) -> String {
    let mut own = Vec::from_iter(selections::all().map(|selection| selection.script()));
    own.dedup();
    let script = [SCRIPT, &own.concat(), MAIN].concat();
    HTML.replacen("/* STYLE */", STYLE, 1).replacen("/* SCRIPT */", &script, 1).replacen(
        "\"SNAPSHOT\"",
        json,
        1,
    )
}
