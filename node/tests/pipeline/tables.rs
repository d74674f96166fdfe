//! Tables and dumps that mean something else than they seem to.

use std::fmt::Write;

use crate::bench::Bench;
use crate::process::Ended;

const SENSORS: &str = "id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz\n1,23,0,0,0,0.08,0,0,0,0.08\n";
const PIXELS: &str = "--preset pixels --sensors sensors.csv";

fn import(bench: &Bench, table: &str, flags: &str) -> Ended {
    bench.write("table.csv", table);
    bench.run(&format!("import table.csv --out out.mid --force {flags}"))
}

#[test]
fn units_hexadecimal_ids_and_pixels_in_parts_give_the_same_hits() {
    let bench = Bench::new();
    bench.write("sensors.csv", SENSORS);
    let hits = |table: &str, flags: &str| {
        import(&bench, table, flags).ok();
        bench.run("dump out.mid --hits").ok().out
    };
    for flags in [PIXELS, "--sensors sensors.csv"] {
        let expected = hits("frame,pixel_id,time_ns\n7,66309,40\n", flags);
        for table in [
            "frame,pixel_id,time [ns]\n0x7,0x00010305,40\n",
            "frame,sensor,column,row,time (ns)\n7,1,3,5,40\n",
        ] {
            assert_eq!(hits(table, flags), expected, "{table}");
        }
    }
    let expected = hits("frame,layer,x,y,z\n1,0,23,1,2\n", "");
    for header in ["frame,layer,x [mm],y(mm),z/mm", "frame,layer,x_mm,y_mm,Z [mm]"] {
        assert_eq!(hits(&format!("{header}\n1,0,23,1,2\n"), ""), expected, "{header}");
    }
    assert_eq!(hits("frame layer x [mm] y [mm] z [mm]\n1 0 23 1 2\n", ""), expected);
    for (header, cause) in [("x [cm],y,z", "in cm"), ("x_um,y,z", "in um"), ("x [px],y,z", "in px")] {
        import(&bench, &format!("frame,layer,{header}\n1,0,23,1,2\n"), "").expect(1, &[cause]);
    }
    import(&bench, "frame,channel,start [ns],samples\n1,0,20,1 2\n", "--preset xenon").expect(1, &["in ns"]);
}

#[test]
fn a_column_that_is_not_used_is_named_and_refused_where_a_default_would_take_its_place() {
    let (bench, hits) = (Bench::new(), "frame,pixel_id,time_ns\n7,66309,40\n");
    bench.write("sensors.csv", SENSORS);
    import(&bench, "frame,layer,x,y,z,charge\n1,0,23,1,2,5\n", "").expect(0, &["`charge`", "not used"]);
    import(&bench, "irun,frame,layer,x,y,z\n4,1,0,23,1,2\n4,2,0,23,1,2\n", "").expect(0, &["`irun`"]);
    import(&bench, "irun,frame,layer,x,y,z\n4,1,0,23,1,2\n5,1,0,23,1,2\n", "")
        .expect(1, &["`irun`", "`run`"]);
    import(&bench, "frame,pixel_id,toa\n7,66309,5\n", PIXELS).expect(1, &["`toa`", "`time_ns`"]);
    for (mask, code) in
        [("sensor,icol,irow\n1,3,5\n", 1), ("sensor,column,irow\n1,3,5\n", 1), (",sensor,why\n0,1,hot\n", 0)]
    {
        bench.write("mask.csv", mask);
        import(&bench, hits, &format!("{PIXELS} --mask mask.csv"))
            .expect(code, &[if code == 0 { "`why`" } else { "`irow`" }]);
    }
    bench.write("sensors.csv", SENSORS.replace("colz\n", "colz,delay\n").replace("0.08\n", "0.08,4\n"));
    import(&bench, hits, PIXELS).expect(1, &["`delay`", "`time_offset_ns`"]);
    bench.write("channels.csv", "channel,array,gain,x,y,lg_channel,lg_gain\n0,top,0.01,0,0,1000,0.1\n");
    import(&bench, "frame,channel,start,samples\n1,0,20,1 2\n", "--preset xenon --channels channels.csv")
        .expect(1, &["`lg_channel`", "`low_channel`"]);
}

#[test]
fn times_in_clock_ticks_are_refused() {
    let bench = Bench::new();
    bench.write("sensors.csv", SENSORS);
    let in_steps_of = |ns: u32| {
        let mut text = String::from("frame,pixel_id,time_ns\n");
        (0..200).for_each(|hit| writeln!(text, "{},66309,{}", hit / 10, hit % 8 * ns).unwrap());
        import(&bench, &text, PIXELS)
    };
    in_steps_of(1).expect(1, &["never exceeds 7", "clock ticks"]);
    in_steps_of(8).ok();
    in_steps_of(0).ok();
}

#[test]
fn a_frame_counter_that_wraps_is_refused_but_no_table_that_is_sorted_by_layer() {
    let bench = Bench::new();
    let table = |rows: &mut dyn Iterator<Item = (u32, u32)>| {
        let mut text = String::from("frame,layer,x,y,z\n");
        rows.for_each(|(frame, layer)| writeln!(text, "{frame},{layer},23,1,2").unwrap());
        import(&bench, &text, "")
    };
    let events =
        |frames: std::ops::Range<u32>| frames.flat_map(|frame| (0..4).map(move |layer| (frame % 256, layer)));
    table(&mut events(100..700)).expect(1, &["wraps around at 256"]);
    table(&mut events(250..270)).expect(0, &["wraps around at 256"]);
    let by_layer = table(&mut (0..4).flat_map(|layer| (0..256).map(move |frame| (frame, layer)))).ok();
    assert!(!by_layer.log.contains("wraps"), "{by_layer:?}");
}

#[test]
fn a_raw_dump_of_another_selection_is_named_and_chunks_of_zeros_are_a_problem() {
    let bench = Bench::new();
    for preset in ["pixels", "velo", "calorimeter", "xenon"] {
        bench.run(&format!("simulate {preset} --preset {preset} --frames 3")).ok();
        let ended =
            bench.run(&format!("replay {preset}.chunks")).expect(1, &[&format!("--preset {preset}:")]);
        assert!(!ended.log.contains("hot"), "{ended:?}");
    }
    bench.write("holes.chunks", [bench.read("velo.chunks"), vec![0; 4 << 20]].concat());
    bench.run("replay holes.chunks --preset velo").expect(0, &["all zero in 2 of 3 chunks"]);
}
