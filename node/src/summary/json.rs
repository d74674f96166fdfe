//! The summary as `--summary` writes it.

use serde_json::{Map, Value, json};
use thresher_layout::histogram::frames_covered;

use super::Summary;
use crate::monitor::Conclusion;

impl Summary {
    pub(super) fn json(&self, conclusion: Option<&Conclusion>) -> serde_json::Result<Value> {
        // Through text, where an f32 has no more digits than it needs.
        let mut all: Map<String, Value> = serde_json::from_str(&serde_json::to_string(self)?)?;
        all.insert("histogram_frames".into(), frames_covered(&self.status.histograms).into());
        join_reasons(&mut all);
        if let Some(conclusion) = conclusion {
            all.insert("problems".into(), json!(conclusion.problems));
            all.extend(conclusion.members(None, &self.status.process_totals.totals.own.counters));
        }
        let runs = all.get_mut("runs").and_then(Value::as_array_mut).into_iter().flatten();
        for (json, run) in runs.filter_map(Value::as_object_mut).zip(&self.runs) {
            join_reasons(json);
            json.extend(
                conclusion
                    .iter()
                    .flat_map(|conclusion| conclusion.members(Some(run.run), &run.totals.own.counters)),
            );
        }
        Ok(all.into())
    }
}

/// Lists a selection's own reasons with the common ones, so that frames = dropped + the sum of `kept`.
fn join_reasons(totals: &mut Map<String, Value>) {
    if let (Some(Value::Object(own)), Some(Value::Object(kept))) =
        (totals.remove("own_kept"), totals.get_mut("kept"))
    {
        kept.extend(own);
    }
}
