//! A read-only HTTP server: one request a connection, in bounded time, memory and threads.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use super::accept;

const LARGEST_REQUEST_BYTES: usize = 8 << 10;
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

/// `respond` is given the path of each GET or HEAD.
pub fn serve(
    listener: TcpListener,
    respond: impl Fn(&str) -> Response + Send + Sync + 'static,
) -> io::Result<()> {
    accept::serve(listener, "monitor-http", move |stream| converse(stream, &respond))
}

fn converse(stream: &TcpStream, respond: &impl Fn(&str) -> Response) -> io::Result<()> {
    let (Response { code, reason, content_type, body }, with_body) = match read_request(Timed::new(stream)) {
        Ok(Request { path, wants_body }) => (respond(&path), wants_body),
        Err(refusal) => (refusal, true),
    };
    let head = format!(
        "HTTP/1.1 {code} {reason}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n\
         Content-Security-Policy: {POLICY}\r\nX-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n\
         Connection: close\r\n\r\n",
        body.len()
    );
    let mut client = Timed::new(stream);
    client.write_all((head + if with_body { &body } else { "" }).as_bytes())?;
    // Closing with a request half read would reset the connection, and the client would miss the answer.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut client.take(16 << 20), &mut io::sink()).map(drop)
}

struct Request {
    path: String,
    wants_body: bool,
}

fn read_request(mut client: impl Read) -> Result<Request, Response> {
    let (mut bytes, mut filled) = ([0; LARGEST_REQUEST_BYTES], 0);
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
                let path = target.split_once('?').map_or(target, |(path, _query)| path);
                Ok(Request { path: path.into(), wants_body: method == "GET" })
            }
            (Ok(_), ..) => Err(Response::plain(405, "Method Not Allowed")),
            (Err(httparse::Error::TooManyHeaders), ..) => Err(too_large()),
            (Err(_), ..) => Err(Response::plain(400, "Bad Request")),
        };
    }
    Err(too_large())
}

/// A stream with one deadline for all its calls, which a client that trickles cannot stretch.
struct Timed<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl<'a> Timed<'a> {
    fn new(stream: &'a TcpStream) -> Self {
        Self { stream, deadline: Instant::now() + CLIENT_TIMEOUT }
    }

    /// A socket refuses a time-out of zero, which ends the conversation.
    fn time_left(&self) -> Option<Duration> {
        Some(self.deadline.saturating_duration_since(Instant::now()))
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.time_left())?;
        self.stream.read(buffer)
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.time_left())?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
