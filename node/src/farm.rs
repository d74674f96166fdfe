//! One description of a farm, from which the command of each member and the Prometheus targets follow.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::config::read_text;

/// So many neighbours in a row may fail, less one, before a node has nobody to pass chunks to.
const SUCCESSORS: usize = 3;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Farm {
    /// In the order of the chain. The first has the ring.
    pub nodes: Vec<String>,
    pub collector: String,
    ring: String,
    out: String,
    secret_file: Option<String>,
    config: Option<String>,
    chain_port: u16,
    collector_port: u16,
    node_http_port: u16,
    collector_http_port: u16,
    node_flags: Vec<String>,
    collector_flags: Vec<String>,
}

impl Default for Farm {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            collector: String::new(),
            ring: "/dev/shm/thresher.ring".into(),
            out: "/var/lib/thresher".into(),
            secret_file: None,
            config: None,
            chain_port: 7301,
            collector_port: 7300,
            node_http_port: 9464,
            collector_http_port: 9465,
            node_flags: Vec::new(),
            collector_flags: Vec::new(),
        }
    }
}

impl Farm {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        Self::parse(&text).with_context(|| format!("in {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let farm: Self = toml::from_str(text)?;
        ensure!(!farm.nodes.is_empty(), "`nodes` must list at least one host");
        ensure!(!farm.collector.is_empty(), "`collector` must name a host");
        let mut seen = BTreeSet::new();
        if let Some(host) = farm.nodes.iter().find(|host| !seen.insert(host.to_lowercase())) {
            bail!("`nodes` lists {host} twice");
        }
        for host in farm.nodes.iter().chain([&farm.collector]) {
            let is_name = host.starts_with(|c: char| c.is_ascii_alphanumeric())
                && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
            ensure!(
                is_name || host.parse::<IpAddr>().is_ok(),
                "{host:?} is not a host name or an IP address; ports have keys of their own"
            );
            ensure!(
                farm.secret_file.is_some() || is_loopback(host),
                "{host} is not a loopback address, so the farm needs a `secret_file`"
            );
        }
        Ok(farm)
    }

    /// The place in the chain of the node with this name, with or without its domain.
    pub fn place_of(&self, host: &str) -> Result<usize> {
        let short = |name: &str| match name.parse::<IpAddr>() {
            Ok(_) => name.to_owned(),
            Err(_) => name.split('.').next().unwrap_or(name).to_lowercase(),
        };
        let exact = self.nodes.iter().position(|node| node.eq_ignore_ascii_case(host));
        (exact.or_else(|| self.nodes.iter().position(|node| short(node) == short(host))))
            .with_context(|| format!("{host} is not among the nodes, which are {}", self.nodes.join(", ")))
    }

    pub fn node_arguments(&self, place: usize) -> Vec<String> {
        let host = &self.nodes[place];
        let next = self.nodes[place + 1..].iter().take(SUCCESSORS).map(|next| address(next, self.chain_port));
        let flags = [
            ("--ring", (place == 0).then(|| self.ring.clone())),
            ("--listen", (place > 0).then(|| listening_address(host, self.chain_port))),
            ("--next", next.reduce(|list, next| format!("{list},{next}"))),
            ("--collector", Some(address(&self.collector, self.collector_port))),
            ("--http", Some(listening_address(host, self.node_http_port))),
        ];
        self.arguments("run", &flags, &self.node_flags)
    }

    pub fn collector_arguments(&self) -> Vec<String> {
        let flags = [
            ("--listen", Some(listening_address(&self.collector, self.collector_port))),
            ("--out", Some(self.out.clone())),
            ("--http", Some(listening_address(&self.collector, self.collector_http_port))),
        ];
        self.arguments("collect", &flags, &self.collector_flags)
    }

    /// In the form of Prometheus' file-based service discovery.
    pub fn targets(&self) -> serde_json::Value {
        let nodes = self.nodes.iter().map(|host| address(host, self.node_http_port));
        let targets: Vec<_> = nodes.chain([address(&self.collector, self.collector_http_port)]).collect();
        serde_json::json!([{ "targets": targets }])
    }

    fn arguments(&self, command: &str, own: &[(&str, Option<String>)], more: &[String]) -> Vec<String> {
        let shared = [("--secret-file", self.secret_file.clone()), ("--config", self.config.clone())];
        let flags =
            own.iter().chain(&shared).filter_map(|(flag, value)| Some([flag.to_string(), value.clone()?]));
        [command.into()].into_iter().chain(flags.flatten()).chain(more.iter().cloned()).collect()
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn address(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// A machine often resolves its own name to loopback, so a named host listens on all its addresses.
fn listening_address(host: &str, port: u16) -> String {
    address(if is_loopback(host) || host.parse::<IpAddr>().is_ok() { host } else { "0.0.0.0" }, port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_member_gets_its_place_in_the_chain() {
        let text = "nodes = ['a.psi.ch', 'b', 'c', '::1', 'e']\ncollector = 's'\nsecret_file = 'key'\n\
            node_flags = ['--threads', '3']";
        let farm = Farm::parse(text).unwrap();
        let command = |host| farm.node_arguments(farm.place_of(host).unwrap()).join(" ");
        let rest = "--collector s:7300 --http 0.0.0.0:9464 --secret-file key --threads 3";
        assert_eq!(
            command("A"),
            format!("run --ring /dev/shm/thresher.ring --next b:7301,c:7301,[::1]:7301 {rest}")
        );
        assert_eq!(command("e.psi.ch"), format!("run --listen 0.0.0.0:7301 {rest}"));
        assert_eq!(farm.targets()[0]["targets"][5], "s:9465");
        assert!(farm.place_of("s").is_err());
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            ("nodes = ['localhost']", "`collector`"),
            ("nodes = ['a', 'A']\ncollector = 's'", "A twice"),
            ("nodes = ['a:7']\ncollector = 's'", "ports have keys"),
            ("nodes = ['localhost']\ncollector = 's'", "needs a `secret_file`"),
            ("node = ['a']", "unknown field `node`"),
        ] {
            let error = Farm::parse(text).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
