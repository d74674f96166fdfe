//! Sends chunks to one successor, straight from their slots, and hears its replies.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, bounded};
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::wire::Message;
use zerocopy::IntoBytes;

use super::{Caller, Link};
use crate::pipeline::{Arrival, Dispatcher};
use crate::status::LinkState;
use crate::stop::POLL;

/// Keeps the link to the successor at `place` in the list, until the stop is overdue.
pub fn pass_on(caller: &mut Caller, place: usize, slots: usize, dispatcher: &Dispatcher) {
    let links = caller.links;
    while !links.stop.is_overdue() {
        // A call can take a second, which would delay the end.
        let Some(link) = (!links.stop.is_requested()).then(|| caller.call()).flatten() else {
            thread::sleep(POLL);
            continue;
        };
        let (queue, chunks) = bounded(slots);
        dispatcher.with_successor(place, |successor| successor.connect(queue));
        let ended = thread::scope(|scope| {
            let sender = scope
                .spawn(|| send_chunks(&link, chunks, links.timeout, dispatcher).inspect_err(|_| link.shut()));
            let heard = hear_replies(&link, caller, place, dispatcher);
            link.shut();
            dispatcher.with_successor(place, |successor| successor.disconnect());
            heard.and(sender.join().expect("sending does not panic"))
        });
        dispatcher.refresh();
        if let Err(error) = ended {
            caller.failed(&error);
        }
    }
}

fn send_chunks(
    link: &Link,
    chunks: Receiver<Arc<Arrival>>,
    timeout: Duration,
    dispatcher: &Dispatcher,
) -> Result<()> {
    for arrival in chunks {
        let (Descriptor { label, holds }, bytes) = (arrival.claim.descriptor, arrival.claim.payload.bytes());
        let (holds, [front, back]) = match holds {
            SlotContent::Chunk { bytes: stated } if stated == bytes.len() as u64 => {
                let body @ [front, back] = link.shape.used_parts(bytes);
                (SlotContent::Chunk { bytes: (front.len() + back.len()) as u64 }, body)
            }
            _ => (holds, [bytes, &[]]),
        };
        let message = Message::Chunk { ticket: arrival.ticket, descriptor: Descriptor { label, holds } };
        let head = message.head(front.len() + back.len()).sparse(arrival.claim.sparse);
        link.write([head.as_bytes(), front, back], Instant::now() + timeout)?;
        drop(arrival);
        dispatcher.refresh();
    }
    Ok(())
}

fn hear_replies(link: &Link, caller: &mut Caller, place: usize, dispatcher: &Dispatcher) -> Result<()> {
    let (timeout, stop) = (caller.links.timeout, caller.links.stop);
    while !stop.is_overdue() {
        // Half, so that the node before a frozen one has gone round it before those further up lose patience.
        let (message, _) = link.receive(timeout / 2)?;
        let stalled = dispatcher.with_successor(place, |successor| {
            match message {
                Message::Room { allowed } => successor.allow(allowed),
                Message::Stored { ticket } => successor.acknowledge(ticket),
                other => bail!("the peer has sent {other:?} out of turn"),
            }
            Ok(successor.check(timeout))
        })?;
        caller.report(if stalled { LinkState::Stalled } else { LinkState::Up }, "");
    }
    Ok(())
}
