//! The selection and its three backends. Internal to thresher.
