use std::fmt::Write;
use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use thresher_replay::columns::CsvWriter;
use thresher_replay::dump::{DumpJob, Records};
use thresher_replay::import::{EXPECTED, Import, Imported, Input, Table};
use thresher_replay::input::survey;
use thresher_replay::mu3e::import::{Sensors, import_points};

const CLEAN: &str = "frame,layer,x,y,z\n3,0,1.5,23.25,-4\n3,2,72,0.125,9\n9,1,-30,2,0.5\n";
const DUMPED: &str = "run,frame,layer,x,y,z\n0,3,0,1.5,23.25,-4\n0,3,2,72,0.125,9\n0,9,1,-30,2,0.5\n";
/// Sensor 1025 is in layer 1, and 4097 in another station.
const SENSORS: &str = "1025,30,-10,5,0,0.5,0,0,0,-0.25,250,256\n4097,80,0,300,0,1,0,0,0,1,250,256\n";

/// Gives what `dump --hits` prints, or the error. An error must leave no file.
fn import_with(csv: impl AsRef<[u8]>, sensors: Option<&str>) -> Result<(String, Imported), String> {
    let (folder, table) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let read = |text| fs::write(&table, text).map(|()| Sensors::read(table.path())).unwrap();
    let sensors = sensors.map(read).transpose().map_err(|error| error.to_string())?;
    let out = folder.path().join("out.mid");
    let job = Import::new(Input::File(Path::new("in.csv")), Some(&out), 1 << 16);
    let imported = Table::open("in.csv".into(), csv.as_ref(), &EXPECTED)
        .and_then(|table| import_points(&job, sensors.as_ref(), table));
    let imported = imported.map_err(|error| {
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        format!("{error:#}")
    })?;
    let mut text = Vec::new();
    let mut csv = CsvWriter::new(&mut text);
    DumpJob {
        records: Records::Files(&survey(&imported.files).unwrap()),
        sink: &mut |batch| csv.write(&batch),
        progress: &mut |_| {},
    }
    .points()
    .unwrap();
    Ok((String::from_utf8(text).unwrap(), imported))
}

fn import(csv: impl AsRef<[u8]>) -> Result<String, String> {
    import_with(csv, None).map(|(text, _)| text)
}

#[test]
fn a_file_as_people_save_it_gives_the_same_hits() {
    for variant in [
        CLEAN.into(),
        DUMPED.into(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("Hits by frame, \"run 7\n\n# frame,layer,x,y,z\n{CLEAN}\n,,,,\n# the end\n"),
        format!("# {CLEAN}"),
        CLEAN.replace('\n', "\r\n\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('-', "\u{2212}"),
        CLEAN.replace(',', ";").replace('.', ","),
        ",Z,\"Y\",note,X,Layer,FRAME\n0,0.5,2,\"a, b\",-30,1.0,9e0\n1,9,0.125,,72,2,3\n2,-4,23.25,c,1.5,0,3\n".into(),
    ] {
        assert_eq!(import(&variant).as_deref(), Ok(DUMPED), "{variant:?}");
    }
    let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(import(utf16).as_deref(), Ok(DUMPED));
}

#[test]
fn what_is_ambiguous_is_refused_with_its_line_and_cause() {
    let after = |rows: &str| format!("title\r\n{}\r\n{rows}", CLEAN.replace('\n', "\r\n"));
    for (csv, expected) in [
        (String::new(), "in.csv is empty"),
        ("3,0,1,2,3\n".into(), "no header with a `frame` column"),
        ("frame,layer,x,y,z\n".into(), "in.csv holds no frames"),
        ("\nframe,layer,x,y\n".into(), "in.csv, line 2: no column is named `z`"),
        ("frame,layer,x,y,z,X\n".into(), "line 1: two columns are named `x`"),
        ("frame,pixel_id\n1,2\n".into(), "--sensors"),
        ("frame;layer;x;y;z\n1.000;0;1;2;3\n".into(), "line 2: `frame` is \"1.000\""),
        (after("9,4,1,2,3"), "line 7: `layer` is \"4\""),
        (after("-1,0,1,2,3\r\n"), "line 7: `frame` is \"-1\""),
        (after("1.23457E+11,0,1,2,3\r\n"), "line 7: `frame`"),
        (after("9,0,1,,3\r\n"), "line 7: `y` is \"\""),
        (after("9,0,1,2\r\n"), "line 7: the row has 4 fields"),
        (after("9,0,1,5,2,3\r\n"), "line 7: the row has 6 fields"),
        (after("9,0,?,2,3\r\n9,0\r\n"), "line 7: `x`"),
        (after(&format!("{0}9,0,1,?,3\r\n{0}", "9,0,1,2,3\r\n".repeat(50_000))), "line 50007: `y`"),
        (after(CLEAN), "line 7: the header stands here again"),
        ("frame,layer,x,y,z,note\n1,0,1,2,3,\"a\n2,0,1,2,3,b\n".into(), "line 2: a quote is not closed"),
        (format!("{CLEAN}{}", "1".repeat(2 << 20)), "line 5: the row is over 1 MiB"),
        (format!("# whole only with a last line of: # end\n{CLEAN}"), "cut short"),
        (format!("frame,layer,x,y,z\n{}", "1,0,1,2,3\n".repeat(6000)), "frame 1 of run 0 does not fit"),
    ] {
        let error = import(&csv).unwrap_err();
        assert!(error.contains(expected), "{error:?} lacks {expected:?}");
    }
}

#[test]
fn runs_gaps_and_empty_frames_are_preserved() {
    let csv = "run,frame,layer,x,y,z\n8,18446744073709551614,0,1,2,3\n2,6,,,,\n2,5,3,4,5,6\n";
    let (text, imported) = import_with(csv, None).unwrap();
    assert_eq!(text, "run,frame,layer,x,y,z\n2,5,3,4,5,6\n8,18446744073709551614,0,1,2,3\n");
    assert_eq!((imported.frames, imported.hits, imported.files.len()), (3, 2, 2));
}

#[test]
fn pixel_ids_are_placed_and_other_stations_counted() {
    let csv = format!("frame,pixel_id\n1,{}\n2,{}\n", 1025 << 16 | 3 << 8 | 7, 4097 << 16);
    let named = format!("Sensor,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz,nrow,ncol\n{SENSORS}");
    for sensors in [SENSORS, &named, SENSORS.lines().next().unwrap()] {
        let (text, imported) = import_with(&csv, Some(sensors)).unwrap();
        assert_eq!(text, "run,frame,layer,x,y,z\n0,1,1,30,-6.25,4.125\n");
        assert_eq!((imported.frames, imported.left_out), (2, 1));
    }
    let unknown = import_with(format!("{csv}3,{}\n", 77 << 16), Some(SENSORS)).unwrap_err();
    assert!(unknown.contains("line 4: sensor 77 is unknown"), "{unknown}");
    let twice = import_with(&csv, Some(&SENSORS.replace("4097", "1025"))).unwrap_err();
    assert!(twice.contains("line 2: sensor 1025 has another position"), "{twice}");
}

#[test]
fn rows_in_any_order_are_sorted_past_one_batch_and_keep_their_order_in_a_layer() {
    let mut frames: Vec<u32> = (0..300_000).map(|row| row / 50).collect();
    frames.shuffle(&mut rand_pcg::Pcg32::seed_from_u64(1));
    let mut rows: Vec<_> = frames.into_iter().zip(0..).collect();
    let text = |rows: &[(u32, u32)]| {
        let lines = rows.iter().map(|(frame, place)| format!("0,{frame},1,{place},0,0\n"));
        format!("run,frame,layer,x,y,z\n{}", String::from_iter(lines))
    };
    let imported = import(text(&rows)).unwrap();
    rows.sort();
    assert!(imported == text(&rows));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_float_comes_back_bit_for_bit(bits in prop::collection::vec(any::<[u32; 3]>(), 1..50)) {
        let mut csv = String::from("run,frame,layer,x,y,z\n");
        for (frame, [x, y, z]) in bits.iter().map(|bits| bits.map(f32::from_bits)).enumerate() {
            writeln!(csv, "0,{frame},2,{x},{y},{z}").unwrap();
        }
        prop_assert_eq!(import(&csv), Ok(csv));
    }

    #[test]
    fn a_damaged_file_is_imported_or_refused_by_name(changes in prop::collection::vec((0..CLEAN.len(), any::<u8>()), 1..4)) {
        let mut csv = CLEAN.as_bytes().to_vec();
        changes.into_iter().for_each(|(place, byte)| csv[place] = byte);
        prop_assert!(import(csv).err().is_none_or(|error| error.contains("in.csv")));
    }
}
