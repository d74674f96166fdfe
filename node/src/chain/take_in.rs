//! Reads the chunks of the nodes before this one straight into slots, and tells them what is stored.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, bounded};
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::wire::{Hello, Message, Payload, Refusal};
use zerocopy::IntoBytes;

use super::{Link, Links, Listener, lead};
use crate::pipeline::{Dispatcher, Receipt};
use crate::ring::{Claimer, Producer};
use crate::stop::POLL;

/// Signs of life in one time-out.
const HEARTBEATS: u32 = 10;
/// A predecessor may be quiet for any time. One that is gone shows when a sign of life cannot be sent.
const FOR_EVER: Duration = Duration::from_secs(1 << 32);

/// Serves predecessors until a stop is requested. They go on hearing from this node while `drain` runs.
pub fn take_in<'r>(
    listener: &Listener,
    settings_hash: u64,
    (producer, claimer): (Producer<'r>, Claimer<'r>),
    chunk_bytes: usize,
    dispatcher: &Dispatcher<'_, 'r>,
    drain: impl FnOnce(),
) {
    let intake = Intake { links: listener.links, dispatcher, ring: Mutex::new((producer, claimer)) };
    let admit = |caller: &Hello| match caller.settings_hash {
        theirs if theirs == settings_hash || caller.leads() => Ok(*caller),
        _ => Err(Refusal::Settings),
    };
    let talk = |link: &Link, caller: Hello| {
        if caller.settings_hash != settings_hash {
            return lead::follow(link, listener.links);
        }
        if caller.leads() {
            listener.links.changes().lead();
        }
        intake.talk(link)
    };
    let hello = Hello::new(Payload::Chunks, settings_hash, chunk_bytes).of_shape(listener.links.shape);
    listener.serve(|_| hello, admit, talk, drain);
}

struct Intake<'a, 'b, 'r> {
    links: &'a Links<'a>,
    dispatcher: &'a Dispatcher<'b, 'r>,
    /// Held while a slot is being filled.
    ring: Mutex<(Producer<'r>, Claimer<'r>)>,
}

impl Intake<'_, '_, '_> {
    fn talk(&self, link: &Link) -> Result<()> {
        let (wake, woken) = bounded(1);
        let number = self.dispatcher.with_predecessors(|all| all.connect(wake));
        thread::scope(|scope| {
            scope.spawn(|| self.reply(link, number, &woken).inspect_err(|_| link.shut()));
            let ended = self.read_chunks(link, number);
            // At the end of a drain, the last acknowledgements must still go out.
            if !self.links.stop.is_overdue() {
                self.dispatcher.with_predecessors(|all| all.disconnect(number));
            }
            ended
        })
    }

    fn read_chunks(&self, link: &Link, number: u64) -> Result<()> {
        let Links { stop, timeout, .. } = *self.links;
        while !stop.is_overdue() {
            let head = link.read_value(Instant::now() + FOR_EVER)?;
            let (Message::Chunk { ticket, descriptor }, bytes) = link.parse(head)? else {
                bail!("the peer has sent something other than a chunk");
            };
            let (producer, claimer) = &mut *self.ring.lock().unwrap();
            loop {
                if stop.is_requested() {
                    // It is not claimed, and goes elsewhere when the link ends.
                    link.read_body(&mut Vec::new(), bytes, timeout)?;
                    break;
                }
                let Some(slot) = producer.free_slots(1).pop() else { continue };
                // A slot that is left half filled is never published, and is simply filled again.
                link.read(&mut slot[..bytes], Instant::now() + timeout)?;
                let descriptor = checked_descriptor(descriptor, slot, bytes);
                producer.publish_as(descriptor, head.is_sparse());
                let claim = claimer.claim().expect("it has just been published");
                self.dispatcher.arrive(claim, Some(Receipt { link: number, ticket }));
                break;
            }
        }
        Ok(())
    }

    fn reply(&self, link: &Link, number: u64, woken: &Receiver<()>) -> Result<()> {
        let Links { stop, timeout, .. } = *self.links;
        loop {
            let ending = stop.is_overdue();
            let replies =
                self.dispatcher.with_predecessors(|all| all.take_replies(number, stop.is_requested()));
            let Some(replies) = replies else { return Ok(()) };
            let heads: Vec<_> = replies.into_iter().map(|reply| reply.head(0)).collect();
            link.write([heads.as_bytes()], Instant::now() + timeout)?;
            if ending {
                return Ok(());
            }
            let _ = woken.recv_timeout((timeout / HEARTBEATS).min(2 * POLL));
        }
    }
}

/// A chunk whose stated size is not what came stays damaged here, and takes no stale bytes with it.
fn checked_descriptor(descriptor: Descriptor, slot: &mut [u8], bytes: usize) -> Descriptor {
    match descriptor.holds {
        SlotContent::Chunk { bytes: stated } if stated != bytes as u64 => {
            slot[bytes..].fill(0);
            Descriptor {
                holds: SlotContent::Chunk { bytes: stated.max(slot.len() as u64 + 1) },
                ..descriptor
            }
        }
        _ => descriptor,
    }
}
