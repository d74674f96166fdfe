//! The CUDA backend in the whole pipeline, with the emulated driver and the faults that it can stage.

use std::process::Command;
use std::sync::LazyLock;

use crate::bench::{Bench, JUDGE, THRESHER};
use crate::process::Ended;

static EMULATOR: LazyLock<&str> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/emulator");
    let built =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels/emulator/build")).arg(folder).status();
    assert!(built.unwrap().success(), "the emulator needs a C++20 compiler");
    folder
});

fn replay(bench: &Bench, environment: &[(&str, &str)], more: &str) -> Ended {
    let mut command = Command::new(THRESHER);
    command.env("LD_LIBRARY_PATH", *EMULATOR).envs(environment.iter().copied());
    let arguments = format!("replay beam.chunks --out gpu.mid --summary gpu.json --force {JUDGE} {more}");
    bench.start_with(command, &arguments).wait()
}

#[track_caller]
fn assert_equals_the_cpu(bench: &Bench) {
    bench
        .run(&format!("replay beam.chunks --out cpu.mid --summary cpu.json --force {JUDGE} --backend cpu"))
        .ok();
    bench.kept("gpu.mid", "gpu.json").assert_equals(&bench.kept("cpu.mid", "cpu.json"));
    assert_eq!(bench.histograms("gpu.mid"), bench.histograms("cpu.mid"));
}

/// The emulator makes a copy only when the host waits for it, and this ring's slots are each used many
/// times. So a slot that was released with its copy in flight would give other verdicts.
#[test]
fn any_number_of_gpus_and_streams_gives_the_answer_of_the_cpu() {
    let bench = Bench::new();
    for (gpus, streams, all) in [("1", 1, "1 stream"), ("2", 3, "6 streams")] {
        let ended = replay(&bench, &[("EMULATOR_GPUS", gpus)], &format!("--set cuda.streams={streams}")).ok();
        assert!(
            ended.out.contains(&format!("emulated GPU, {all}")) && !ended.log.contains("retired"),
            "{ended:?}"
        );
        assert_equals_the_cpu(&bench);
    }
}

#[test]
fn an_error_in_mid_run_retires_the_gpu_and_loses_nothing() {
    let bench = Bench::new();
    for fault in [
        "cuMemAlloc_v2:3:2",
        "cuMemcpyHtoDAsync_v2:8:700",
        "cuLaunchKernel:5:1",
        "cuLaunchKernel:5:719",
        "cuMemcpyDtoHAsync_v2:4:1",
        "cuEventSynchronize:9:700",
    ] {
        let environment = [("EMULATOR_FAIL", fault)];
        replay(&bench, &environment, "--backend cuda --set cuda.streams=2").expect(0, &["GPU 0 is retired"]);
        assert_equals_the_cpu(&bench);
    }
}

#[test]
fn a_ring_that_cannot_be_pinned_is_copied_all_the_same() {
    let bench = Bench::new();
    let environment = [("EMULATOR_FAIL", "cuMemHostRegister_v2:0:1")];
    let ended = replay(&bench, &environment, "--backend cuda").expect(0, &["cannot be pinned"]);
    assert!(!ended.log.contains("retired"));
    assert_equals_the_cpu(&bench);
}

#[test]
fn a_driver_that_cannot_serve_is_named_and_only_auto_goes_on() {
    let bench = Bench::new();
    for (variable, cause) in [
        (("EMULATOR_FAIL", "cuInit:0:34"), "stub"),
        (("EMULATOR_FAIL", "cuInit:0:100"), "no GPU"),
        (("EMULATOR_GPUS", "0"), "no GPU"),
        (("EMULATOR_FAIL", "cuModuleLoadData:0:222"), "too old"),
    ] {
        replay(&bench, &[variable], "--backend cuda").expect(1, &["cuda backend cannot run", cause]);
        assert!(replay(&bench, &[variable], "").expect(0, &["using the CPU", cause]).out.contains("on cpu"));
    }
}

#[test]
fn the_machines_own_driver_is_used_or_its_absence_explained() {
    let bench = Bench::new();
    let run = |backend| bench.run(&format!("replay beam.chunks {JUDGE} --backend {backend}"));
    match thresher_kernels::gpu_report() {
        Ok(_) => assert!(run("auto").ok().out.contains("on cuda")),
        Err(why) => {
            run("auto").expect(0, &["using the CPU", &why]);
            run("cuda").expect(1, &[&why]);
        }
    }
}
