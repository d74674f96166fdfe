//! Recordings: MIDAS files of whole chunks, outcomes and histograms. A file holds one run.

mod footer;
mod header;
mod reader;
mod series;
mod window;
mod writer;

pub use crate::paths::{Existing, PARTIAL, folder_of, is_partial, sync_folder_of};
pub(crate) use footer::FileTotals;
pub use footer::{Context, Footer, Place, read_footer};
pub use header::{Header, ShardOfJob, build};
pub(crate) use reader::PartStart;
pub use reader::{Fault, Reader, Record};
pub use series::Series;
pub(crate) use writer::{Sealed, unix_time};
pub use writer::{Writer, encoder};
