//! Derives the fitted settings from a sample with truth.
