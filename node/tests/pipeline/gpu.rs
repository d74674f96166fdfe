//! The CUDA backend in the whole pipeline, with the emulated driver and the faults that it can stage.

use std::process::Command;
use std::sync::LazyLock;

use rustix::process::Signal;

use crate::bench::{Bench, JUDGE, SETTINGS, THRESHER};
use crate::loopback::listening;
use crate::process::{Ended, Process, side_by_side};

static EMULATOR: LazyLock<&str> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/emulator");
    let built =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels/emulator/build")).arg(folder).status();
    assert!(built.unwrap().success(), "the emulator needs Python 3.10 and a C++20 compiler");
    folder
});

pub fn emulated(bench: &Bench, environment: &[(&str, &str)], arguments: &str) -> Process {
    let mut command = Command::new(THRESHER);
    command.env("LD_LIBRARY_PATH", *EMULATOR).envs(environment.iter().copied());
    bench.start_with(command, arguments)
}

fn replay(bench: &Bench, environment: &[(&str, &str)], more: &str) -> Ended {
    let arguments = format!("replay beam.chunks --out gpu.mid --summary gpu.json --force {JUDGE} {more}");
    emulated(bench, environment, &arguments).wait()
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
    for (gpus, streams, all) in [("1", 1, "1 stream"), ("2", 3, "6 streams"), ("1", 0, "8 streams")] {
        let ended = replay(&bench, &[("EMULATOR_GPUS", gpus)], &format!("--set cuda.streams={streams}")).ok();
        assert!(
            ended.out.contains(&format!("emulated GPU, {all}")) && !ended.log.contains("retired"),
            "{ended:?}"
        );
        assert_equals_the_cpu(&bench);
    }
}

/// Every other test runs the PTX that the binary hands to the driver.
#[test]
fn the_cuda_source_gives_the_answer_of_its_ptx() {
    let bench = Bench::new();
    for method in ["pointing", "thesis"] {
        bench.write("test.toml", format!("{SETTINGS}method = \"{method}\"\n"));
        for code in ["source", "ptx"] {
            let ended = replay(&bench, &[("EMULATOR_RUN", code)], "--backend cuda").ok();
            assert!(!ended.log.contains("retired"), "{ended:?}");
            assert_equals_the_cpu(&bench);
        }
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
        "cuLaunchKernel:5:914",
        "cuEventRecord:3:226",
        "cuMemcpyDtoHAsync_v2:4:1",
        "cuEventSynchronize:9:700",
    ] {
        let environment = [("EMULATOR_FAIL", fault)];
        replay(&bench, &environment, "--backend cuda --set cuda.streams=2").expect(0, &["GPU 0 is retired"]);
        assert_equals_the_cpu(&bench);
    }
}

/// Long enough for a launch of the emulator on a busy machine.
const SHORT_TIMEOUT: (&str, &str) = ("THRESHER_GPU_TIMEOUT", "1");

#[test]
fn a_call_that_never_returns_is_given_up_and_loses_nothing() {
    let faults = [
        ("cuInit:1", "using the CPU"),
        ("cuModuleLoadData:1", "using the CPU"),
        ("cuMemHostRegister_v2:1", "GPU 0 is retired"),
        ("cuMemAlloc_v2:3", "GPU 0 is retired"),
        ("cuMemcpyHtoDAsync_v2:8", "GPU 0 is retired"),
        ("cuLaunchKernel:5", "GPU 0 is retired"),
        ("cuEventSynchronize:19", "GPU 0 is retired"),
        ("cuStreamDestroy_v2:1", "cannot be freed"),
        ("cuMemHostUnregister:1", "cannot be freed"),
        ("cuDevicePrimaryCtxRelease_v2:1", "cannot be freed"),
    ];
    side_by_side(faults.chunks(4), |some| {
        let bench = Bench::new();
        for (call, said) in some {
            let environment = [SHORT_TIMEOUT, ("EMULATOR_FAIL", &format!("{call}:-9999"))];
            replay(&bench, &environment, "--set cuda.streams=2").expect(0, &[said, "does not answer"]);
            assert_equals_the_cpu(&bench);
        }
    });
}

#[test]
fn a_driver_that_hangs_as_the_process_ends_leaves_its_exit_status() {
    let (bench, hanging) = (Bench::new(), [("EMULATOR_FAIL", "exit:1:-9999")]);
    replay(&bench, &hanging, "--backend cuda").ok();
    replay(&bench, &[hanging[0], ("EMULATOR_GPUS", "0")], "--backend cuda").expect(1, &["no GPU"]);
}

/// The emulator stops the process if a copy names memory that has been freed or unpinned.
#[test]
fn a_gpu_that_wakes_after_it_was_given_up_finds_its_memory_and_changes_nothing() {
    let bench = Bench::new();
    // A call is given six timeouts while other streams answer slowly, as they do on a busy machine.
    let environment = [SHORT_TIMEOUT, ("EMULATOR_FAIL", "cuLaunchKernel:5:-8")];
    let mut node =
        emulated(&bench, &environment, &format!("run --ring ring --out live --summary live.json {JUDGE}"));
    node.await_log("running on");
    bench.run("feed beam.chunks --ring ring").ok();
    node.await_log("GPU 0 is retired");
    bench.await_released(bench.chunks_in(1));
    std::thread::sleep(std::time::Duration::from_secs(8));
    node.stop().ok();
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(0, 1)]));
}

#[test]
fn a_node_whose_gpu_hangs_stops_without_waiting_for_the_timeout() {
    side_by_side(["cuLaunchKernel:0", "cuMemHostRegister_v2:0"], |call| {
        let bench = Bench::new();
        let environment = [("THRESHER_GPU_TIMEOUT", "9999"), ("EMULATOR_FAIL", &format!("{call}:-9999"))];
        let mut node = emulated(&bench, &environment, &format!("run --ring ring --out live {JUDGE}"));
        node.await_log("running on");
        bench.start("feed beam.chunks --ring ring").await_log("waiting for the node to release slots");
        assert!(node.stop().log.contains("does not answer"));
    });
}

#[test]
fn chunks_that_a_gpu_reads_from_a_free_running_producers_slots_give_a_replays_answer() {
    for (preset, tables) in [("default", ""), ("pixels", "--sensors s.sensors.csv")] {
        let (bench, settings) = (Bench::new(), format!("--preset {preset} {tables} --chunk-bytes 65536"));
        bench
            .run(&format!("simulate s --preset {preset} --frames 500 --signal-share 0.1 --chunk-bytes 65536"))
            .ok();
        bench.run(&format!("replay s.chunks --out cpu.mid --run 1 --backend cpu {settings}")).ok();
        let flags = "--ring ring --out live --backend cuda --slots 64";
        let mut node = emulated(&bench, &[], &format!("run {flags} {settings}"));
        node.await_log("running on cuda");
        bench.run("feed s.chunks --ring ring --run 1 --free-running").ok();
        node.stop().ok();
        let [live, replayed] = ["live", "cpu.mid"].map(|it| bench.run(&format!("dump {it} --hits")).ok().out);
        assert!(live == replayed && live.lines().count() > 1000, "{preset}");
    }
}

#[test]
fn new_settings_do_not_pin_the_ring_again() {
    let bench = Bench::new();
    // The ring and its copies take the first two calls.
    let environment = [("EMULATOR_FAIL", "cuMemHostRegister_v2:3:1")];
    let mut node =
        emulated(&bench, &environment, &format!("run --ring ring --out live --backend cuda {JUDGE}"));
    node.await_log("running on cuda");
    node.signal(Signal::HUP);
    node.await_log("are as before");
    node.await_logs("running on cuda", 2);
    bench.run("feed beam.chunks --ring ring").ok();
    let log = node.stop().ok().log;
    assert!(!log.contains("cannot be pinned"), "{log}");
}

#[test]
fn kept_frames_are_replayed_in_a_few_launches_and_keep_their_numbers() {
    for (bench, kernels) in [(Bench::new(), 1), (Bench::of_pixels(), 3)] {
        bench.offline(&[(0, 1)]);
        let rows = bench.run("dump offline.mid").ok().out;
        let number = |row: &str| row.split(',').nth(1).unwrap().parse::<u64>().unwrap();
        let numbers = Vec::from_iter(rows.lines().skip(1).map(number));
        let stretches = numbers.chunk_by(|one, next| one + 1 == *next).count();
        let replay =
            "replay offline.mid --compare --backend cuda --out again.mid --summary again.json --force";
        // The sample's chunks are so small that only some tens of frames fit in one.
        for (launch, is_made) in [(1, true), (kernels * stretches / 4, false)] {
            let fault = format!("cuLaunchKernel:{launch}:1");
            let ended = emulated(&bench, &[("EMULATOR_FAIL", &fault)], replay).wait().ok();
            assert_eq!(ended.log.contains("retired"), is_made, "{ended:?}");
        }
        assert_eq!(bench.run("dump again.mid").ok().out, rows);
        let (summary, span) = (bench.json("again.json"), numbers[numbers.len() - 1] + 1 - numbers[0]);
        assert_eq!(summary["skipped_frames"], span - numbers.len() as u64);
        assert_eq!(summary["warnings"], serde_json::json!([]));
    }
}

#[test]
fn a_node_with_a_gpu_gets_a_longer_ring_and_no_memory_on_it_if_it_only_passes_on() {
    let (bench, no_memory) = (Bench::new(), [("EMULATOR_FAIL", "cuMemAlloc_v2:0:2")]);
    let (_last, next) = listening(&bench, &format!("run --out last {JUDGE}"));
    let flags =
        format!("--ring ring --out live --summary live.json --backend cuda --pass-only --next {next}");
    let mut head = emulated(&bench, &no_memory, &format!("run {flags} {JUDGE}"));
    bench.run("feed beam.chunks --ring ring").ok();
    head.stop().ok();
    let summary = bench.json("live.json");
    assert_eq!([&summary["ring_slots"], &summary["gpu_fallbacks"]], [1024, 0]);
}

#[test]
fn profile_times_the_kernels_without_the_copy_and_gives_no_rates_of_a_gpu_that_has_failed() {
    let (bench, profile) = (Bench::new(), format!("profile beam.chunks --backend cuda {JUDGE}"));
    let out = emulated(&bench, &[("EMULATOR_RUN", "nothing")], &profile).wait().ok().out;
    for part in ["the kernels alone", "the copy alone", "copy and kernels"] {
        let rate = out
            .lines()
            .find_map(|row| row.strip_prefix(part)?.split_whitespace().next()?.parse::<f64>().ok());
        assert!(rate > Some(0.0), "{out}");
    }
    let failing = [("EMULATOR_RUN", "nothing"), ("EMULATOR_FAIL", "cuLaunchKernel:3:1")];
    emulated(&bench, &failing, &profile).wait().expect(1, &["a GPU has failed"]);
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
        // Codes that came after CUDA 12.0.
        (("EMULATOR_FAIL", "cuInit:0:914"), "CUDA error 914"),
        (("EMULATOR_FAIL", "cuModuleLoadData:0:226"), "CUDA error 226"),
        (("EMULATOR_FAIL", "cuInit:0:916"), "CUDA error 916"),
    ] {
        replay(&bench, &[variable], "--backend cuda").expect(1, &["cuda backend cannot run", cause]);
        assert!(replay(&bench, &[variable], "").expect(0, &["using the CPU", cause]).out.contains("on cpu"));
    }
}

#[test]
fn a_library_that_lacks_a_symbol_is_named_and_only_auto_goes_on() {
    let bench = Bench::new();
    bench.write("old.cpp", "extern \"C\" int cuInit(unsigned) { return 0; }");
    bench.start_with(Command::new("c++"), "-shared -fPIC old.cpp -o libcuda.so").wait().ok();
    let (environment, cause) = ([("LD_LIBRARY_PATH", ".")], "libcuda.so has no cuDeviceGetCount");
    replay(&bench, &environment, "--backend cuda").expect(1, &["cuda backend cannot run", cause]);
    replay(&bench, &environment, "").expect(0, &["using the CPU", cause]);
    assert_equals_the_cpu(&bench);
}

#[test]
fn a_gpu_that_cannot_be_used_counts_as_a_fallback_unless_the_cpu_was_asked_for() {
    let bench = Bench::new();
    let fallbacks = |fault, backend: &str, said: &[&str]| {
        let environment = [("EMULATOR_GPUS", "2"), ("EMULATOR_FAIL", fault)];
        replay(&bench, &environment, &format!("--backend {backend}")).expect(0, said);
        serde_json::from_slice::<serde_json::Value>(&bench.read("gpu.json")).unwrap()["gpu_fallbacks"].clone()
    };
    assert_eq!(fallbacks("cuModuleLoadData:0:222", "auto", &["though this machine has an NVIDIA GPU"]), 2);
    assert_eq!(fallbacks("cuModuleLoadData:1:2", "auto", &["a GPU is not used"]), 1);
    assert_eq!(fallbacks("cuModuleLoadData:0:222", "cpu", &[]), 0);
}

#[test]
fn the_emulator_refuses_an_instruction_that_it_does_not_know() {
    let ptx = ".visible .entry k()\n{\n.reg .f32 %f<2>;\nsin.approx.f32 %f0, %f1;\n}";
    let mut python = Command::new("python3");
    python.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels/emulator"));
    let ended = python
        .args(["-Bc", "import sys, translate; translate.translate(sys.argv[1])", ptx])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&ended.stderr).contains("does not know this instruction, in k: sin.approx")
    );
}

#[test]
fn the_machines_own_driver_is_used_or_its_absence_explained() {
    let bench = Bench::new();
    let run = |backend| bench.run(&format!("replay beam.chunks {JUDGE} --backend {backend}"));
    match thresher_kernels::selection::gpu_report(&thresher_kernels::mu3e::points::POINTS)
        .map_err(|why| why.to_string())
    {
        Ok(_) => assert!(run("auto").ok().out.contains("on cuda")),
        Err(why) => {
            run("auto").expect(0, &["using the CPU", &why]);
            run("cuda").expect(1, &[&why]);
        }
    }
}
