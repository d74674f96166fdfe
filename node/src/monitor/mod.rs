//! What the people on shift see: metrics, a live page, and the same page as a report.
//!
//! All of it reads copies of the [`Status`], on threads of its own, so no client can hold up the data.

mod compare;
mod exposition;
mod http;
mod metrics;
mod occupancy;
mod page;
mod reference;
mod report;
mod view;
mod watch;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use thresher_replay::ledger::Accounts;
use thresher_replay::uhi;

use crate::config::parse_address;
use crate::status::Status;
use http::Response;
use reference::Reference;
pub use report::ReportFlags;
use watch::Watch;

#[derive(clap::Args)]
#[command(next_help_heading = "Monitoring")]
pub struct HttpFlags {
    /// Serve /metrics, /healthz and a live page, read-only, at HOST:PORT or a PORT on loopback
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<String>,

    /// An earlier recording, or a folder of them, to compare the histograms with
    #[arg(long, value_name = "FILE.mid")]
    reference: Option<PathBuf>,
}

impl HttpFlags {
    /// Fails before any work is done, if it must fail.
    pub fn prepare(&self) -> Result<Server> {
        ensure!(self.http.is_some() || self.reference.is_none(), "--reference has no use without --http");
        self.prepare_or(|| None)
    }

    /// For the demo: without `--http` it takes any free port on loopback, if there is one.
    pub fn prepare_anyway(&self) -> Result<Server> {
        let any_port = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        self.prepare_or(|| any_port().inspect_err(|error| log::warn!("there is no live page: {error}")).ok())
    }

    fn prepare_or(&self, otherwise: impl FnOnce() -> Option<TcpListener>) -> Result<Server> {
        let bind =
            |address| TcpListener::bind(address).with_context(|| format!("cannot serve --http at {address}"));
        let listener = self.http.as_ref().map(bind).transpose()?.or_else(otherwise);
        Ok(Server { listener, reference: self.reference.as_deref().map(Reference::read).transpose()? })
    }
}

pub struct Server {
    listener: Option<TcpListener>,
    reference: Option<Reference>,
}

impl Server {
    /// Serves until the process ends.
    pub fn start(self, status: &Arc<Status>) -> Result<()> {
        let Some(listener) = self.listener else { return Ok(()) };
        let address = listener.local_addr()?;
        log::info!("the live page is at http://{address}/");
        if !address.ip().is_loopback() {
            log::warn!("whoever can reach {address} can read that page: it asks for no password");
        }
        let watch = Watch::start(status, self.reference);
        Ok(http::serve(listener, move |path| respond(&watch, path))?)
    }

    /// For a process that carries on from stored books. Were they first seen at zero, Prometheus would
    /// take every old loss for a new one.
    pub fn resume(self, status: &Arc<Status>, accounts: &Accounts) -> Result<()> {
        status.edit(|status| status.accounts.clone_from(accounts));
        self.start(status)
    }
}

fn respond(watch: &Watch, path: &str) -> Response {
    const JSON: &str = "application/json";
    match path {
        "/" => Response::ok("text/html; charset=utf-8", page::live()),
        "/snapshot.json" => {
            Response::ok(JSON, serde_json::to_string(&watch.view()).expect("its keys are text"))
        }
        "/histograms.json" => {
            Response::ok(JSON, uhi::to_json(&watch.status.snapshot().histograms).to_string())
        }
        "/metrics" => Response::ok(prometheus::TEXT_FORMAT, metrics::text(watch)),
        "/healthz" if watch.is_stalled() => Response::plain(503, "Stalled"),
        "/healthz" => Response::plain(200, "OK"),
        _ => Response::plain(404, "Not Found"),
    }
}
