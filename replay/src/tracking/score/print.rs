//! A score as a table, and as JSON.

use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::{Bin, Score, Share};
use crate::plural::counted;

impl Serialize for Share {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_struct("Share", 3)?;
        members.serialize_field("percent", &self.percent())?;
        members.serialize_field("count", &self.count)?;
        members.serialize_field("of", &self.of)?;
        members.end()
    }
}

impl Score {
    /// In one line.
    pub fn headline(&self) -> String {
        if self.all.of == 0 {
            return "the simulated events hold no particle to be found".into();
        }
        let [found, ghosts, clones] =
            [self.all, self.ghosts, self.clones].map(|share| share.percent().max(0.0));
        format!(
            "found {found:.1} % of the {} simulated particles, with {ghosts:.1} % ghosts and {clones:.1} % clones",
            self.all.of
        )
    }
}

/// It is left out if there is nothing to count.
fn row(f: &mut fmt::Formatter, name: &str, share: Share) -> fmt::Result {
    let Share { count, of: of @ 1.. } = share else { return Ok(()) };
    writeln!(f, "{name:<34}{:>7.2} %  {count:>9} of {of}", share.percent())
}

fn bins(f: &mut fmt::Formatter, title: &str, bins: &[Bin]) -> fmt::Result {
    if bins.iter().any(|bin| bin.efficiency.of > 0) {
        writeln!(f, "\nefficiency by {title}")?;
    }
    bins.iter().try_for_each(|&Bin { from, to, efficiency }| {
        row(f, &to.map_or(format!("  over {from}"), |to| format!("  {from} to {to}")), efficiency)
    })
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [hits, tracks] = [self.hits, self.ghosts.of].map(|sum| sum as f64 / self.events.max(1) as f64);
        writeln!(
            f,
            "{}, with {hits:.0} hits and {tracks:.1} tracks on average\n",
            counted(self.events, "event")
        )?;
        for (reason, &count) in &self.given_up {
            row(f, &format!("events given up: {reason}"), Share { count, of: self.events })?;
        }
        for (name, share) in [
            (if self.of_showers { "efficiency, findable" } else { "efficiency, all" }, self.all),
            ("efficiency, long", self.long),
            ("efficiency, long over 5 GeV", self.long_over_5_gev),
            ("ghosts", self.ghosts),
            ("clones", self.clones),
            ("purity", self.purity),
            ("hits found", self.hits_found),
            ("right origin", self.origins),
            ("right parent", self.parents),
        ] {
            row(f, name, share)?;
        }
        bins(f, "momentum / MeV", &self.by_momentum_mev)?;
        bins(f, "pseudorapidity", &self.by_eta)
    }
}
