//! A selector that sends its chunks to a server, event by event, through many clients at once.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, Sender};
use thresher_kernels::selection::{Configuration, SelectionOutput, Selector};
use thresher_layout::offload::{Answer, Client, OffloadError};
use thresher_layout::{Chunk, ChunkWriter, FrameId, KeepReason};
use thresher_replay::recording::Header;

use crate::bad_chunk::is_worth_logging;
use crate::selections;
use crate::stop::Stop;

#[derive(Clone)]
pub(crate) struct Clients {
    requests: Sender<Request>,
    shared: Arc<Shared>,
}

struct Shared {
    /// The server's.
    configuration: Configuration,
    chunk_bytes: usize,
    /// It is aborted when the server is lost.
    stop: Stop,
    failure: OnceLock<OffloadError>,
    refused: AtomicU64,
    answered: AtomicU64,
    waited_ns: AtomicU64,
}

struct Request {
    first: FrameId,
    words: Vec<u32>,
    /// The answers for the whole chunk, and the place of this one. It stays empty if the server is lost.
    answers: Arc<[OnceLock<Answer>]>,
    place: usize,
    /// The selector is woken once, when the last of a chunk's requests is dropped.
    _under_way: Sender<()>,
}

impl Clients {
    pub fn connect(
        socket: &Path,
        preset: &str,
        count: usize,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Self> {
        let connect = |_| {
            let stream = UnixStream::connect(socket).context("is `thresher serve` running there?")?;
            stream.set_read_timeout(Some(timeout))?;
            stream.set_write_timeout(Some(timeout))?;
            anyhow::Ok(Client::open(stream, preset)?)
        };
        let clients: Result<Vec<_>> = (0..count).map(connect).collect();
        let clients = clients.with_context(|| format!("cannot ask {}", socket.display()))?;
        let service = clients[0].service();
        let configuration = selections::recorded(&Header::parse(service.header.as_bytes())?)?;
        let (failure, refused, answered, waited_ns) = Default::default();
        let shared = Arc::new(Shared {
            configuration: configuration.context("the server states no settings")?,
            chunk_bytes: service.most_bytes,
            stop: stop.clone(),
            failure,
            refused,
            answered,
            waited_ns,
        });
        let (requests, waiting) = crossbeam_channel::unbounded();
        for client in clients {
            let (shared, waiting) = (Arc::clone(&shared), waiting.clone());
            thread::Builder::new().spawn(move || shared.send_requests(client, &waiting))?;
        }
        Ok(Self { requests, shared })
    }

    pub fn configuration(&self) -> &Configuration {
        &self.shared.configuration
    }

    /// The most that an event may take.
    pub fn chunk_bytes(&self) -> usize {
        self.shared.chunk_bytes
    }

    /// How long a client has waited for an answer, on average. An error if the server was lost.
    pub fn mean_wait(&self) -> Result<Duration> {
        if let Some(failure) = self.shared.failure.get() {
            bail!("{failure}");
        }
        let [waited, answered] =
            [&self.shared.waited_ns, &self.shared.answered].map(|it| it.load(Ordering::Relaxed));
        Ok(Duration::from_nanos(waited / answered.max(1)))
    }
}

impl Shared {
    fn send_requests(&self, mut client: Client<UnixStream>, requests: &Receiver<Request>) {
        for request in requests.iter().filter(|_| self.failure.get().is_none()) {
            let asked = Instant::now();
            let answer = match client.ask_packed(request.first, &request.words) {
                Err(OffloadError::Refused(why)) => self.give_up_on(&request, &why, &mut client),
                answer => answer,
            };
            match answer {
                Ok(answer) => {
                    self.waited_ns.fetch_add(asked.elapsed().as_nanos() as u64, Ordering::Relaxed);
                    self.answered.fetch_add(1, Ordering::Relaxed);
                    request.answers[request.place].get_or_init(|| answer);
                }
                Err(failure) => {
                    self.failure.get_or_init(|| failure);
                    self.stop.abort();
                }
            }
        }
    }

    /// Keeps the event's frames as damaged. They get the product of empty frames, so that the products of the
    /// chunk's later frames stay in their places.
    fn give_up_on(
        &self,
        request: &Request,
        why: &str,
        client: &mut Client<UnixStream>,
    ) -> Result<Answer, OffloadError> {
        if is_worth_logging(1 + self.refused.fetch_add(1, Ordering::Relaxed)) {
            let FrameId { run, frame } = request.first;
            log::error!("the event at frame {frame} of run {run} is stored as damaged: {why}");
        }
        let (shape, frames) =
            (client.service().shape, request.words.last().map_or(0, |&frames| frames as usize));
        let mut empty = ChunkWriter::new(shape);
        (0..frames).for_each(|_| empty.push(vec![&[][..]; shape.groups()]));
        let mut answer = client.ask_packed(request.first, &empty.packed())?;
        answer.kept.clear();
        (0..frames).for_each(|frame| answer.keep(frame, KeepReason::DAMAGED, false, &[]));
        Ok(answer)
    }
}

impl Selector for Clients {
    /// An event is one frame or, where the selection looks across frames, the whole chunk.
    fn select(&mut self, chunk: &Chunk, first: FrameId, output: &mut SelectionOutput) {
        let (frames, is_by_frame) =
            (chunk.frame_count(), self.configuration().description().frame_product.is_some());
        let step = if is_by_frame { 1 } else { frames.max(1) };
        let events = (0..frames).step_by(step).map(|start| start..start + step);
        let answers: Arc<[_]> = events.clone().map(|_| OnceLock::new()).collect();
        let (under_way, all_done) = crossbeam_channel::bounded(0);
        for (place, frames) in events.clone().enumerate() {
            let first = FrameId { frame: first.frame + frames.start as u64, ..first };
            let (words, answers) =
                (chunk.stretch(frames).packed_within(self.chunk_bytes()), Arc::clone(&answers));
            let request = Request { first, words, answers, place, _under_way: under_way.clone() };
            self.requests.send(request).expect("the clients outlive their judges");
        }
        drop(under_way);
        let _ = all_done.recv();

        output.forgo_tallies();
        for (frames, answer) in events.zip(answers.iter()) {
            let Some(answer) = answer.get() else {
                frames.for_each(|frame| output.keep(frame, KeepReason::DAMAGED));
                continue;
            };
            output.product.extend(&answer.product);
            for kept in &answer.kept {
                output.keep(frames.start + kept.frame, kept.reason);
                output.describe(frames.start + kept.frame, &kept.candidate);
            }
        }
    }
}
