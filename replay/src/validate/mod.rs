//! Measures the selection on a sample with truth.
