//! Gives each connection a thread, and bounds their number.

use std::collections::VecDeque;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::{io, thread};

const MAX_CONNECTIONS: usize = 32;

/// Serves, on a thread of this name, until the process ends.
pub(super) fn serve(
    listener: TcpListener,
    name: &str,
    converse: impl Fn(&TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<()> {
    let converse = Arc::new(converse);
    let accept = move || {
        let mut open: VecDeque<Weak<TcpStream>> = VecDeque::new();
        for stream in listener.incoming() {
            let Ok(stream) = stream.map(Arc::new) else {
                // Such as too many open files, which trying again at once would not mend.
                thread::sleep(crate::stop::POLL);
                continue;
            };
            // The oldest gives way, so that idle clients cannot lock others out.
            open.retain(|stream| stream.strong_count() > 0);
            if open.len() == MAX_CONNECTIONS
                && let Some(oldest) = open.pop_front().and_then(|oldest| oldest.upgrade())
            {
                let _ = oldest.shutdown(Shutdown::Both);
            }
            open.push_back(Arc::downgrade(&stream));
            let converse = Arc::clone(&converse);
            let _ = thread::Builder::new().spawn(move || converse(&stream));
        }
    };
    thread::Builder::new().name(name.into()).spawn(accept).map(drop)
}
