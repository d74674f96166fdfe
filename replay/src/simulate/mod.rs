//! The built-in fast simulation.
