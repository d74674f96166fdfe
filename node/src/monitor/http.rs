//! A read-only HTTP server: one request a connection, in bounded time, memory and threads.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::accept;
use crate::secret::{Secret, SecretFlag};
use crate::timed::Timed;

const OPEN_PATHS: [&str; 2] = ["/metrics", "/healthz"];
const MAX_REQUEST_BYTES: usize = 8 << 10;
const MAX_HEADERS: usize = 64;
/// For the request, and again for the response.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
/// The page needs nothing from outside, and may ask for nothing.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'";

pub struct Response {
    code: u16,
    reason: &'static str,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub fn ok(content_type: &'static str, body: String) -> Self {
        Self { code: 200, reason: "OK", content_type, body }
    }

    pub fn plain(code: u16, reason: &'static str) -> Self {
        Self { code, reason, content_type: "text/plain", body: format!("{}\n", reason.to_lowercase()) }
    }
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    /// As the user wrote it.
    host: String,
    token: Option<String>,
}

impl Listener {
    pub fn bind(address: &str) -> Result<Self> {
        let socket =
            TcpListener::bind(address).with_context(|| format!("cannot serve --http at {address}"))?;
        Ok(Self { address: socket.local_addr()?, socket, host: host_of(address), token: None })
    }

    /// Beyond loopback, all but the metrics and the health then take the secret's token.
    pub fn guarded_by(self, secret: &SecretFlag) -> Result<Self> {
        let token = (!self.address.ip().is_loopback()).then(|| secret.read()).transpose()?;
        Ok(Self { token: token.as_ref().map(Secret::token), ..self })
    }

    pub fn url(&self) -> String {
        format!(
            "http://{}/{}",
            self.address,
            self.token.as_ref().map_or(String::new(), |token| format!("?token={token}"))
        )
    }

    /// `respond` is given the path of each GET or HEAD that is let in.
    pub fn serve(self, respond: impl Fn(&str) -> Response + Send + Sync + 'static) -> io::Result<()> {
        accept::serve(self.socket.try_clone()?, "monitor-http", move |stream| {
            converse(stream, |request| self.refusal(request).unwrap_or_else(|| respond(&request.path)))
        })
    }

    fn refusal(&self, Request { path, host, token, .. }: &Request) -> Option<Response> {
        // A web site can point a name of its own at loopback, and would then read us through the user's browser.
        let is_ours = |host: &String| {
            *host == self.host || host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        // Hashes are compared, so that the time taken tells nothing of the token.
        let is_given =
            |ours: &String| Sha256::digest(ours) == Sha256::digest(token.as_deref().unwrap_or_default());
        let refuse =
            |code, reason, why: &str| Response { body: format!("{why}\n"), ..Response::plain(code, reason) };
        if self.address.ip().is_loopback() && !host.as_ref().is_none_or(is_ours) {
            Some(refuse(403, "Forbidden", "this server answers only to localhost and loopback addresses"))
        } else if !OPEN_PATHS.contains(&&**path) && !self.token.as_ref().is_none_or(is_given) {
            Some(refuse(401, "Unauthorized", "this page takes a token: use the address in the process' log"))
        } else {
            None
        }
    }
}

/// Without the port, and without the brackets of an IPv6 address.
fn host_of(authority: &str) -> String {
    let host =
        authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(authority, |it| it.0);
    host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase()
}

fn converse(stream: &TcpStream, respond: impl Fn(&Request) -> Response) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    let (Response { code, reason, content_type, body }, with_body) = match read_request(timed(stream)) {
        Ok(request) => (respond(&request), request.wants_body),
        Err(refusal) => (refusal, true),
    };
    let head = format!(
        "HTTP/1.1 {code} {reason}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n\
         Content-Security-Policy: {POLICY}\r\nX-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n\
         WWW-Authenticate: Bearer\r\nConnection: close\r\n\r\n",
        body.len()
    );
    let mut client = timed(stream);
    client.write_all((head + if with_body { &body } else { "" }).as_bytes())?;
    // Closing with a request half read would reset the connection, and the client would miss the answer.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut client.take(16 << 20), &mut io::sink()).map(drop)
}

struct Request {
    path: String,
    host: Option<String>,
    token: Option<String>,
    wants_body: bool,
}

fn read_request(mut client: impl Read) -> Result<Request, Response> {
    let (mut bytes, mut filled) = ([0; MAX_REQUEST_BYTES], 0);
    let too_large = || Response::plain(431, "Request Header Fields Too Large");
    while filled < bytes.len() {
        match client.read(&mut bytes[filled..]) {
            Ok(0) => return Err(Response::plain(400, "Bad Request")),
            Ok(more) => filled += more,
            Err(_) => return Err(Response::plain(408, "Request Timeout")),
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        return match (request.parse(&bytes[..filled]), request.method, request.path) {
            (Ok(httparse::Status::Partial), ..) => continue,
            (Ok(_), Some(method @ ("GET" | "HEAD")), Some(target)) => {
                let (path, query) = target.split_once('?').unwrap_or((target, ""));
                let header = |name| {
                    let header =
                        request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
                    Some(String::from_utf8_lossy(header.value))
                };
                let token = query.split('&').find_map(|pair| Some(pair.strip_prefix("token=")?.into()));
                let token = token.or_else(|| Some(header("Authorization")?.strip_prefix("Bearer ")?.into()));
                let host = header("Host").map(|host| host_of(&host));
                Ok(Request { path: path.into(), host, token, wants_body: method == "GET" })
            }
            (Ok(_), ..) => Err(Response::plain(405, "Method Not Allowed")),
            (Err(httparse::Error::TooManyHeaders), ..) => Err(too_large()),
            (Err(_), ..) => Err(Response::plain(400, "Bad Request")),
        };
    }
    Err(too_large())
}

/// With one deadline for all its calls, which a client that trickles cannot stretch.
fn timed(stream: &TcpStream) -> impl Read + Write {
    let deadline = Instant::now() + CLIENT_TIMEOUT;
    Timed(stream, move || deadline.saturating_duration_since(Instant::now()))
}
