//! One description of a farm, from which the command of each member and the Prometheus targets follow.

use std::collections::BTreeSet;
use std::net::{IpAddr, ToSocketAddrs, UdpSocket};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::config::{at_home, read_text};
use crate::selections;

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
    preset: Option<String>,
    config: Option<String>,
    sensors: Option<String>,
    mask: Option<String>,
    channels: Option<String>,
    /// These two are for the collector, which knows the whole farm.
    midas: Option<String>,
    midas_password_file: Option<String>,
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
            preset: None,
            config: None,
            sensors: None,
            mask: None,
            channels: None,
            midas: None,
            midas_password_file: None,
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
        let read = Self::parse(&text).and_then(|farm| farm.with_paths_from(path));
        read.with_context(|| format!("in {}", path.display()))
    }

    /// Makes its paths mean the same from the working folder as they do from the description's.
    fn with_paths_from(mut self, description: &Path) -> Result<Self> {
        let folder = description.parent().unwrap_or(Path::new(""));
        let optional = self
            .secret_file
            .iter_mut()
            .chain(&mut self.midas_password_file)
            .chain(&mut self.config)
            .chain(&mut self.sensors)
            .chain(&mut self.mask)
            .chain(&mut self.channels);
        for path in optional.chain([&mut self.ring, &mut self.out]) {
            *path = beside(folder, at_home(path)?);
        }
        for flag in self.node_flags.iter_mut().chain(&mut self.collector_flags) {
            *flag = at_home(flag)?;
        }
        Ok(self)
    }

    fn parse(text: &str) -> Result<Self> {
        let farm: Self = toml::from_str(text)?;
        ensure!(!farm.nodes.is_empty(), "`nodes` must list at least one host");
        ensure!(!farm.collector.is_empty(), "`collector` must name a host");
        farm.preset.as_deref().map(selections::preset).transpose()?;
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

    /// `own` is the address at which the member serves HTTP.
    pub fn node_arguments(&self, place: usize, own: &str) -> Vec<String> {
        let host = &self.nodes[place];
        let next = self.nodes[place + 1..].iter().take(SUCCESSORS).map(|next| address(next, self.chain_port));
        let flags = [
            ("--ring", (place == 0).then(|| self.ring.clone())),
            ("--listen", (place > 0).then(|| listening_address(host, self.chain_port))),
            ("--next", next.reduce(|list, next| format!("{list},{next}"))),
            ("--collector", Some(address(&self.collector, self.collector_port))),
            ("--http", Some(address(own, self.node_http_port))),
        ];
        self.arguments("run", &flags, &self.node_flags)
    }

    pub fn collector_arguments(&self, own: &str) -> Vec<String> {
        let flags = [
            ("--listen", Some(listening_address(&self.collector, self.collector_port))),
            ("--out", Some(self.out.clone())),
            ("--http", Some(address(own, self.collector_http_port))),
            ("--midas", self.midas.clone()),
            ("--midas-password-file", self.midas_password_file.clone()),
        ];
        self.arguments("collect", &flags, &self.collector_flags)
    }

    /// For this machine's entry in the file. A machine often resolves its own name to loopback, so it is the address
    /// from which it would reach the farm.
    pub fn own_address(&self, host: &str) -> String {
        let source = |member: &str| {
            let peer =
                (member, self.chain_port).to_socket_addrs().ok()?.find(|peer| !peer.ip().is_loopback())?;
            // To connect it sends nothing.
            let socket = UdpSocket::bind(if peer.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
            Some(socket.connect(peer).and_then(|()| socket.local_addr()).ok()?.ip().to_string())
        };
        let mut members = [host, &self.collector].into_iter().chain(self.nodes.iter().map(String::as_str));
        (!is_literal(host)).then(|| members.find_map(source)).flatten().unwrap_or(host.into())
    }

    /// In the form of Prometheus' file-based service discovery.
    pub fn targets(&self) -> serde_json::Value {
        let nodes = self.nodes.iter().map(|host| address(host, self.node_http_port));
        let targets: Vec<_> = nodes.chain([address(&self.collector, self.collector_http_port)]).collect();
        serde_json::json!([{ "targets": targets }])
    }

    fn arguments(&self, command: &str, own: &[(&str, Option<String>)], more: &[String]) -> Vec<String> {
        let shared = [
            ("--secret-file", self.secret_file.clone()),
            ("--preset", self.preset.clone()),
            ("--config", self.config.clone()),
            ("--sensors", self.sensors.clone()),
            ("--mask", self.mask.clone()),
            ("--channels", self.channels.clone()),
        ];
        let flags =
            own.iter().chain(&shared).filter_map(|(flag, value)| Some([flag.to_string(), value.clone()?]));
        [command.into()].into_iter().chain(flags.flatten()).chain(more.iter().cloned()).collect()
    }
}

/// A farm that has its file in the working folder alone goes on using that.
fn beside(folder: &Path, path: String) -> String {
    let joined = folder.join(&path);
    match [joined.canonicalize().ok(), Path::new(&path).canonicalize().ok()] {
        [None, Some(_)] => {
            log::warn!("there is no {}, so {path} in the working folder is used", joined.display());
            return path;
        }
        [Some(there), Some(here)] if there != here => {
            log::warn!("{} is used, and not {path} in the working folder", joined.display())
        }
        _ => {}
    }
    joined.display().to_string()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn is_literal(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok()
}

fn address(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// Links prove the secret, so a named host takes them on all its addresses.
fn listening_address(host: &str, port: u16) -> String {
    address(if is_literal(host) { host } else { "0.0.0.0" }, port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_member_gets_its_place_in_the_chain() {
        let text = "nodes = ['a.psi.ch', 'b', 'c', '::1', 'e']\ncollector = 's'\nsecret_file = 'key'\n\
            node_flags = ['--threads', '3']\nmidas = 'https://daq'";
        let farm = Farm::parse(text).unwrap();
        let command = |host| farm.node_arguments(farm.place_of(host).unwrap(), "own").join(" ");
        let rest = "--collector s:7300 --http own:9464 --secret-file key --threads 3";
        assert_eq!(
            command("A"),
            format!("run --ring /dev/shm/thresher.ring --next b:7301,c:7301,[::1]:7301 {rest}")
        );
        assert_eq!(command("e.psi.ch"), format!("run --listen 0.0.0.0:7301 {rest}"));
        assert!(farm.collector_arguments("own").join(" ").contains("--midas https://daq"));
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
