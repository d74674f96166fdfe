//! Both ends prove that they know the secret without sending it, and compare versions and settings.

use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use hmac::Mac;
use rustix::rand::{GetRandomFlags, getrandom};
use thresher_layout::wire::{Hello, Refusal};
use zerocopy::IntoBytes;

use super::Link;
use crate::secret::Secret;
use crate::selections::name_shape;

/// For the whole handshake.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(1);

type Proof = [u8; 32];

/// Returns the listener's hello. An error that is a [`Refusal`] will not pass by itself.
pub(super) fn as_caller(link: &mut Link, hello: Hello, secret: &Secret, deadline: Instant) -> Result<Hello> {
    let ours = with_nonce(hello)?;
    link.write([ours.as_bytes()], deadline)?;
    let theirs: Hello = link.read_value(deadline)?;
    theirs.check()?;
    let hellos = [ours, theirs];
    link.write([&secret.sign("caller").chain_update(hellos.as_bytes()).finalize().into_bytes()], deadline)?;
    if let Some(refusal) = Refusal::from_answer(link.read_value(deadline)?) {
        return Err(explain(refusal, &ours, &theirs));
    }
    let proof: Proof = link.read_value(deadline)?;
    secret
        .sign("listener")
        .chain_update(hellos.as_bytes())
        .verify_slice(&proof)
        .map_err(|_| Refusal::Secret)?;
    (link.chunk_bytes, link.shape) = (ours.chunk_bytes as usize, ours.shape().unwrap_or_default());
    Ok(theirs)
}

/// `greet` answers the caller's hello, and `admit` judges that of a caller that has proved itself.
pub(super) fn as_listener<T>(
    link: &mut Link,
    greet: impl FnOnce(&Hello) -> Hello,
    secret: &Secret,
    admit: impl FnOnce(&Hello) -> Result<T, Refusal>,
) -> Result<T> {
    let deadline = Instant::now() + HANDSHAKE_TIMEOUT;
    let theirs: Hello = link.read_value(deadline)?;
    ensure!(theirs.check() != Err(Refusal::Foreign), Refusal::Foreign);
    // A caller of another version learns ours from this.
    let ours = with_nonce(greet(&theirs))?;
    link.write([ours.as_bytes()], deadline)?;
    theirs.check()?;

    let (hellos, proof): (_, Proof) = ([theirs, ours], link.read_value(deadline)?);
    let verdict = (secret
        .sign("caller")
        .chain_update(hellos.as_bytes())
        .verify_slice(&proof)
        .map_err(|_| Refusal::Secret))
    .and_then(|()| ours.can_take(&theirs.leading(false)))
    .and_then(|()| admit(&theirs));
    match verdict {
        Ok(_) => link.write(
            [
                0_u64.as_bytes(),
                &secret.sign("listener").chain_update(hellos.as_bytes()).finalize().into_bytes(),
            ],
            deadline,
        ),
        Err(refusal) => link.write([(refusal as u64).as_bytes()], deadline),
    }?;
    (link.chunk_bytes, link.shape) = (theirs.chunk_bytes as usize, ours.shape().unwrap_or_default());
    verdict.map_err(|refusal| explain(refusal, &ours, &theirs))
}

/// Names the shapes, if they differ.
fn explain(refusal: Refusal, ours: &Hello, theirs: &Hello) -> Error {
    match (ours.shape(), theirs.shape()) {
        (Some(ours), Some(theirs)) if ours != theirs && refusal != Refusal::Secret => {
            let (ours, theirs) = (name_shape(ours), name_shape(theirs));
            Error::new(refusal)
                .context(format!("the peer is for chunks of {theirs}, and this process for {ours}"))
        }
        _ => refusal.into(),
    }
}

fn with_nonce(mut hello: Hello) -> Result<Hello> {
    getrandom(&mut hello.nonce, GetRandomFlags::empty())?;
    Ok(hello)
}
