//! Writes the declarations that the kernels share with the host, and checks that their file is current.

use strum::IntoEnumIterator;
use thresher_layout::{LAYERS, Reason};

use super::stream::{Record, WORDS_PER_CANDIDATE, WORDS_PER_COMBINATION, WORDS_PER_TRACK, WORDS_PER_TRIPLET};
use crate::settings::{Method, SECTIONS, Settings};
use crate::tally::{BINS, Plot, SLOTS};

fn lines(entries: impl IntoIterator<Item = String>) -> String {
    entries.into_iter().map(|entry| format!("    {entry}\n")).collect()
}

fn settings() -> String {
    let type_of = |section: &str| format!("{}{}Settings", section[..1].to_uppercase(), &section[1..]);
    let mut text = String::new();
    for section in SECTIONS {
        let fields = section.keys.iter().map(|key| match key.type_name.strip_prefix("[f32; ") {
            Some(length) => format!("float {}[{length};", key.name),
            None => format!("{} {};", key.type_name.replace("f32", "float"), key.name),
        });
        text += &format!("struct {} {{\n{}}};\n\n", type_of(section.name), lines(fields));
    }
    let sections =
        lines(SECTIONS.iter().map(|section| format!("{} {};", type_of(section.name), section.name)));
    let bytes = size_of::<Settings>();
    text + &format!(
        "struct Settings {{\n{sections}}};\nstatic_assert(sizeof(Settings) == {bytes}, \"as on the host\");\n"
    )
}

fn header() -> String {
    let methods =
        lines([Method::None, Method::Pointing, Method::Thesis].map(|it| format!("{it:?} = {},", it as u32)));
    let reasons = lines(Reason::ALL.map(|reason| format!("{reason:?} = {},", reason as u32)));
    let plots = lines(Plot::iter().map(|plot| format!("{plot:?},")));
    let list = |pick: fn(Plot) -> f32| {
        Plot::iter().map(|plot| format!("{:?}f", pick(plot))).collect::<Vec<_>>().join(", ")
    };
    let (lows, widths) = (list(|plot| plot.axis().1), list(|plot| plot.axis().2));
    let (record_bytes, settings) = (size_of::<Record>(), settings());
    format!(
        "// Written by src/cuda/header.rs, whose test says when this is stale.
#pragma once

using u32 = unsigned int;
using u64 = unsigned long long;

constexpr int LAYERS = {LAYERS};
constexpr int BINS = {BINS};
constexpr u32 SLOTS = {SLOTS};
constexpr u32 RECORD_BYTES = {record_bytes};
constexpr u32 WORDS_PER_COMBINATION = {WORDS_PER_COMBINATION};
constexpr u32 WORDS_PER_TRIPLET = {WORDS_PER_TRIPLET};
constexpr u32 WORDS_PER_TRACK = {WORDS_PER_TRACK};
constexpr u32 WORDS_PER_CANDIDATE = {WORDS_PER_CANDIDATE};

enum class Method : u32 {{\n{methods}}};

enum class Reason : u32 {{\n    None = 0,\n{reasons}}};

enum Plot {{\n{plots}}};

constexpr float AXIS_LOW[] = {{{lows}}};
constexpr float AXIS_WIDTH[] = {{{widths}}};

{settings}"
    )
}

#[test]
fn the_generated_header_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/cuda/generated.cuh");
    if std::env::var_os("THRESHER_BLESS").is_some() {
        std::fs::write(path, header()).unwrap();
    }
    let stale = "it is stale: run this test with THRESHER_BLESS=1, and then kernels/cuda/ptx.py";
    assert!(std::fs::read_to_string(path).unwrap() == header(), "{stale}");
}
