//! An outcome as a node sends it to the collector.

use super::message::BadMessage;
use crate::event::{Assembler, Event};
use crate::{Histogram, Outcome};

/// The body of [`crate::wire::Message::Outcome`].
#[derive(Debug, PartialEq)]
pub struct Delivery<'a> {
    pub outcome: Outcome,
    /// The outcome's own events.
    pub events: &'a [u8],
    /// Of this outcome.
    pub histograms: Vec<Histogram>,
}

impl<'a> Delivery<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, BadMessage> {
        let mut assembler = Assembler::default();
        let (mut delivery, mut end) = (None, 0);
        while end < body.len() {
            let (event, bytes) = Event::parse(&body[end..])?;
            end += bytes;
            match (event, &mut delivery) {
                (Event::Part(part), None) => {
                    let outcome = assembler.push(part).transpose().map_err(|_| BadMessage::NotOneOutcome)?;
                    delivery =
                        outcome.map(|outcome| Self { outcome, events: &body[..end], histograms: Vec::new() });
                }
                (Event::Histogram(histogram), Some(delivery)) => delivery.histograms.push(histogram),
                _ => return Err(BadMessage::NotOneOutcome),
            }
        }
        delivery.ok_or(BadMessage::NotOneOutcome)
    }
}
