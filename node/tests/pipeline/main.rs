//! The real binary, from files to a whole farm. What a live system stores is held against an offline replay.

mod bench;
mod commands;
mod compatibility;
mod crash;
mod doctor;
mod farm;
mod gpu;
mod links;
mod loopback;
mod monitor;
mod node;
mod physics;
mod process;
mod replay;
mod ring;
mod shards;
