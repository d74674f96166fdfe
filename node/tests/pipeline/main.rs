//! The real binary, from files to a whole farm. What a live system stores is held against an offline replay.

mod bench;
mod crash;
mod farm;
mod links;
mod node;
mod process;
mod replay;
mod ring;
mod shards;
