//! What the people on shift see: problems, metrics, a live page, and the same page as a report.
//!
//! ```text
//! status --> watch --> health --> log, summary, metrics, MIDAS, view (for the page and the reports)
//!                        |
//!                        +-- flow: the problems that any selection can have
//!                        +-- inspector: those of this selection, from what is recent
//! ```
//!
//! All of it reads copies of the [`Status`], on threads of its own, so no client can hold up the data.

mod accept;
mod flow;
mod health;
pub(crate) mod http;
pub(crate) mod job;
mod metrics;
mod midas;
mod modbus;
mod page;
mod reference;
mod report;
mod run_control;
mod runs;
mod sample;
mod saved;
mod tracker;
mod view;
mod watch;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use thresher_replay::uhi;

use crate::config::parse_address;
use crate::inspection::reference::Reference;
use crate::secret::SecretFlag;
use crate::status::{KEPT_FRAMES_HELD, Status};
use http::Response;
pub(crate) use report::Following;
pub use report::{Report, ReportFlags};
pub(crate) use watch::{Conclusion, Monitor, NodeFacts};

#[derive(clap::Args)]
#[command(next_help_heading = "Monitoring")]
pub struct HttpFlags {
    /// Serve /metrics, /healthz and a live page, read-only, at HOST:PORT or a PORT on loopback
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<String>,

    /// Serve the problems and the main figures over Modbus TCP, read-only, at HOST:PORT or a PORT on loopback
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    modbus: Option<String>,

    /// Show figures, alarms and the end of each run in MIDAS, whose page is at this address
    #[arg(long, value_name = "URL")]
    midas: Option<String>,

    /// A private file with USER:PASSWORD for it
    #[arg(long, value_name = "FILE", requires = "midas")]
    midas_password_file: Option<PathBuf>,

    /// An earlier recording, or a folder of them, to compare the histograms with
    #[arg(long, value_name = "FILE.mid")]
    reference: Option<PathBuf>,
}

impl HttpFlags {
    /// Fails before any work is done, if it must fail.
    pub(crate) fn prepare(&self, secret: &SecretFlag) -> Result<Server> {
        let bind = |address| {
            TcpListener::bind(address).with_context(|| format!("cannot serve --modbus at {address}"))
        };
        Ok(Server {
            listener: self
                .http
                .as_ref()
                .map(|address| http::Listener::bind(address)?.guarded_by(secret))
                .transpose()?,
            modbus: self.modbus.as_ref().map(bind).transpose()?,
            midas: self
                .midas
                .as_ref()
                .map(|url| midas::Client::new(url, self.midas_password_file.as_deref()))
                .transpose()?,
            reference: self.reference.as_deref().map(reference::read).transpose()?,
        })
    }

    /// For the demo: without `--http` it takes any free port on loopback, if there is one.
    pub fn prepare_anyway(&self) -> Result<Server> {
        let server = self.prepare(&SecretFlag::default())?;
        let any_port = || {
            http::Listener::bind("127.0.0.1:0")
                .inspect_err(|error| log::warn!("there is no live page: {error:#}"))
                .ok()
        };
        Ok(Server { listener: server.listener.or_else(any_port), ..server })
    }
}

pub struct Server {
    listener: Option<http::Listener>,
    modbus: Option<TcpListener>,
    midas: Option<midas::Client>,
    reference: Option<Reference>,
}

impl Server {
    /// Watches, and serves until the process ends. A process that carries on from stored totals must have put
    /// them into `status`: were they first seen at zero, every old loss would be taken for a new one.
    pub(crate) fn watch(self, status: &Arc<Status>, node: Option<NodeFacts>) -> Result<Arc<Monitor>> {
        let watch = Monitor::start(status, node, self.reference);
        self.modbus.map(|listener| modbus::serve(listener, Arc::clone(&watch))).transpose()?;
        self.midas.map(|client| midas::start(client, Arc::clone(&watch))).transpose()?;
        let Some(listener) = self.listener else { return Ok(watch) };
        log::info!("the live page is at {}", listener.url());
        let served = Arc::clone(&watch);
        listener.serve(move |path| respond(&served, path))?;
        Ok(watch)
    }
}

fn respond(watch: &Monitor, path: &str) -> Response {
    const JSON: &str = "application/json";
    match path {
        "/" => Response::ok("text/html; charset=utf-8", page::live()),
        "/snapshot.json" => Response::ok(JSON, watch.view(None)),
        "/frames.json" => Response::ok(
            JSON,
            serde_json::to_string(&watch.frames(KEPT_FRAMES_HELD)).expect("its keys are text"),
        ),
        "/histograms.json" => {
            Response::ok(JSON, uhi::to_json(&watch.status.snapshot().histograms).to_string())
        }
        "/metrics" => Response::ok(prometheus::TEXT_FORMAT, metrics::text(watch)),
        "/healthz" if watch.health().flow.is_stalled() => Response::plain(503, "Stalled"),
        "/healthz" => Response::plain(200, "OK"),
        _ => Response::plain(404, "Not Found"),
    }
}
