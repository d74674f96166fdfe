//! Gathers values that were counted elsewhere into Prometheus' text format.

use prometheus::TextEncoder;
use prometheus::proto::{Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType};

pub type Labels<'a> = &'a [(&'a str, &'a str)];

/// Every name gets the prefix `thresher_`, and every series the label `role`.
pub struct Exposition {
    role: String,
    families: Vec<MetricFamily>,
}

impl Exposition {
    pub fn new(role: String) -> Self {
        Self { role, families: Vec::new() }
    }

    pub fn counter(&mut self, name: &str, labels: Labels, value: u64, help: &str) {
        self.real_counter(name, labels, value as f64, help);
    }

    pub fn real_counter(&mut self, name: &str, labels: Labels, value: f64, help: &str) {
        let mut counter = Counter::default();
        counter.set_value(value);
        self.series(MetricType::COUNTER, &format!("{name}_total"), labels, help).set_counter(counter);
    }

    pub fn gauge(&mut self, name: &str, labels: Labels, value: f64, help: &str) {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        self.series(MetricType::GAUGE, name, labels, help).set_gauge(gauge);
    }

    /// `buckets` are upper bounds with the counts up to them. `count` includes what lies past the last.
    pub fn histogram(
        &mut self,
        name: &str,
        labels: Labels,
        buckets: &[(f64, u64)],
        count: u64,
        sum: f64,
        help: &str,
    ) {
        let bucket = |&(bound, count)| {
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound);
            bucket.set_cumulative_count(count);
            bucket
        };
        let mut histogram = Histogram::default();
        histogram.set_bucket(buckets.iter().map(bucket).collect());
        histogram.set_sample_count(count);
        histogram.set_sample_sum(sum);
        self.series(MetricType::HISTOGRAM, name, labels, help).set_histogram(histogram);
    }

    pub fn text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.families).expect("every family has a name and a series")
    }

    fn series(&mut self, kind: MetricType, name: &str, labels: Labels, help: &str) -> &mut Metric {
        let name = format!("thresher_{name}");
        let place = self.families.iter().position(|family| family.name() == name).unwrap_or_else(|| {
            let mut family = MetricFamily::default();
            family.set_name(name);
            family.set_help(help.into());
            family.set_field_type(kind);
            self.families.push(family);
            self.families.len() - 1
        });
        let pair = |&(name, value): &(&str, &str)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.into());
            pair.set_value(value.into());
            pair
        };
        let labels = [("role", self.role.as_str())].iter().chain(labels).map(pair).collect();
        self.families[place].mut_metric().push_mut(Metric::from_label(labels))
    }
}
