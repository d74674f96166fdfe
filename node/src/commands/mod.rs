//! The command line: one thin file for each command.

mod ask;
mod collect;
mod config;
mod demo;
mod doctor;
mod dump;
mod export;
mod farm;
mod feed;
mod import;
mod manual;
mod merge;
mod output;
mod physics;
mod replay;
mod run;
mod runs;
mod serve;
mod simulate;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::selection::Selection;

/// A streaming trigger and filter-farm node: chunks of detector data in; kept frames, tracks and pulses out.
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
    Serve(serve::Serve),
    Ask(ask::Ask),
    Merge(merge::Merge),
    Doctor(doctor::Doctor),
    Dump(dump::Dump),
    Runs(runs::Runs),
    Import(import::Import),
    Export(export::Export),
    Simulate(simulate::Simulate),
    Config(config::Config),
    #[command(flatten)]
    Physics(physics::Command),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// The whole command line, for a program that brings selections of its own.
pub fn main_with(selections: &'static [&'static dyn Selection]) -> ExitCode {
    crate::selections::add(selections);
    main()
}

pub fn main() -> ExitCode {
    let command = Command::parse();
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("THRESHER_LOG", "info"))
        .format(|out, record| writeln!(out, "{}: {}", level_name(record.level()), record.args()))
        .init();
    if !matches!(
        command,
        Command::Demo(_) | Command::Run(_) | Command::Feed(_) | Command::Collect(_) | Command::Serve(_)
    ) {
        crate::stop::remove_drafts_on_signals();
    }
    let result = match command {
        Command::Demo(command) => command.run(),
        Command::Replay(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Feed(command) => command.run(),
        Command::Collect(command) => command.run(),
        Command::Farm(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::Ask(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Dump(command) => command.run(),
        Command::Runs(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Simulate(command) => command.run(),
        Command::Config(command) => command.run(),
        Command::Physics(command) => command.run(),
        Command::Completions(command) => command.run(Command::command()),
        Command::Man(command) => command.run(Command::command()),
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
