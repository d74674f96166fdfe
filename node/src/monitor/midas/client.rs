//! JSON-RPC with mhttpd, the web server of MIDAS.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http_auth::{PasswordClient, PasswordParams};
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use crate::secret::read_private;

/// The status, from midas.h.
pub const SUCCESS: u64 = 1;
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Client {
    agent: Agent,
    uri: Uri,
    /// The user and the password.
    login: Option<(String, String)>,
    /// Answers the server's latest challenge. mhttpd asks for Digest, and a proxy before it mostly for Basic.
    challenge: Option<PasswordClient>,
}

impl Client {
    pub fn new(url: &str, password_file: Option<&Path>) -> Result<Self> {
        ensure!(!url.contains('@'), "--midas must not hold a password: give --midas-password-file");
        let uri = format!("{}/?mjsonrpc", url.trim_end_matches('/')).parse::<Uri>().ok();
        let uri = uri
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.query() == Some("mjsonrpc"))
            .context("--midas takes the address of MIDAS's page, such as https://daq:8443 or http://localhost:8080")?;
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        ensure!(
            password_file.is_none() || is_local || uri.scheme_str() == Some("https"),
            "a password is sent to another machine only over https"
        );
        let agent = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_global(Some(CALL_TIMEOUT))
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None);
        let login = password_file.map(read_login).transpose()?;
        Ok(Self { agent: agent.build().into(), uri, login, challenge: None })
    }

    /// Returns its `result`.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string();
        let mut response = self.post(&body)?;
        if response.status() == StatusCode::UNAUTHORIZED {
            ensure!(self.login.is_some(), "it asks for a password: give --midas-password-file");
            let challenges =
                response.headers().get_all("WWW-Authenticate").into_iter().flat_map(|it| it.to_str());
            let challenge =
                challenges.fold(PasswordClient::builder(), |all, one| all.challenges(one)).build();
            self.challenge = Some(challenge.map_err(|why| anyhow!(why))?);
            response = self.post(&body)?;
        }
        ensure!(response.status() != StatusCode::UNAUTHORIZED, "it refuses the password");
        ensure!(response.status().is_success(), "it answers {}", response.status());
        // Its texts are cut to a length in bytes, even within a character.
        let text = response.body_mut().read_to_vec()?;
        let mut answer: Value =
            serde_json::from_str(&String::from_utf8_lossy(&text)).context("it does not answer as mhttpd")?;
        match answer.get_mut("result") {
            Some(result) => Ok(result.take()),
            None => bail!("it refuses {method}: {:.200}", answer["error"].to_string()),
        }
    }

    /// Writes values of the ODB, and returns whether all their keys are there.
    pub fn paste(&mut self, paths: &[String], values: &[Value]) -> Result<bool> {
        let answer = self.call("db_paste", json!({ "paths": paths, "values": values }))?;
        Ok(answer["status"] == json!(vec![SUCCESS; paths.len()]))
    }

    fn post(&mut self, body: &str) -> Result<ureq::http::Response<ureq::Body>> {
        // mhttpd finds this header only with its capitals.
        let mut request = self.agent.post(&self.uri).header_raw("Content-Type", b"application/json");
        if let (Some((username, password)), Some(challenge)) = (&self.login, &mut self.challenge) {
            let uri = self.uri.path_and_query().expect("it has a query").as_str();
            let params = PasswordParams { username, password, uri, method: "POST", body: None };
            request =
                request.header("Authorization", challenge.respond(&params).map_err(|why| anyhow!(why))?);
        }
        Ok(request.send(body)?)
    }
}

fn read_login(path: &Path) -> Result<(String, String)> {
    let line = read_private(path)?;
    let (user, password) = line
        .split_once(':')
        .filter(|_| !line.contains('\n'))
        .with_context(|| format!("{} must hold one line, USER:PASSWORD", path.display()))?;
    Ok((user.into(), password.into()))
}
