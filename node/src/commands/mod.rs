//! The command line: one thin file for each command.

mod collect;
mod config;
mod demo;
mod doctor;
mod dump;
mod farm;
mod feed;
mod import;
mod manual;
mod merge;
mod output;
mod physics;
mod replay;
mod run;
mod simulate;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// A streaming filter-farm node for the Mu3e experiment: chunks of hits in, kept frames out.
#[derive(Parser)]
#[command(
    name = "thresher",
    version = thresher_replay::recording::build(),
    after_help = "Example:\n  thresher demo\n\n\
        Exit status: 0 done, 1 error, 2 wrong usage, 3 finished but met damaged data or lost some."
)]
enum Command {
    Demo(demo::Demo),
    Replay(replay::Replay),
    Run(run::Run),
    Feed(feed::Feed),
    Collect(collect::Collect),
    Farm(farm::Farm),
    Merge(merge::Merge),
    Doctor(doctor::Doctor),
    Dump(dump::Dump),
    Import(import::Import),
    Simulate(simulate::Simulate),
    Config(config::Config),
    #[command(flatten)]
    Physics(physics::Command),
    Completions(manual::Completions),
    Man(manual::Man),
}

pub fn main() -> ExitCode {
    let command = Command::parse();
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("THRESHER_LOG", "info"))
        .format(|out, record| writeln!(out, "{}: {}", level_name(record.level()), record.args()))
        .init();
    let result = match command {
        Command::Demo(command) => command.run(),
        Command::Replay(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Feed(command) => command.run(),
        Command::Collect(command) => command.run(),
        Command::Farm(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Dump(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Simulate(command) => command.run(),
        Command::Config(command) => command.run(),
        Command::Physics(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    };
    result.unwrap_or_else(|error| {
        if error.chain().filter_map(|cause| cause.downcast_ref()).any(is_closed_pipe) {
            return ExitCode::SUCCESS;
        }
        log::error!("{error:#}");
        ExitCode::FAILURE
    })
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn level_name(level: log::Level) -> &'static str {
    match level {
        log::Level::Error => "error",
        log::Level::Warn => "warning",
        _ => "note",
    }
}
