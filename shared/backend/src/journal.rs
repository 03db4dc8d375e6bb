//! One JSON line for each entry. CloudWatch reads the metrics from the same line.

use std::io::{Write, stdout};

use longhaul_engine::journal::{Entry, Happening};
use longhaul_engine::ports::Journal;
use longhaul_protocol::cloudformation::Status;
use serde_json::{Value, json};

pub struct LogJournal {
    /// The stack's name, which is the metrics' one dimension.
    pub deployment: String,
}

struct Metric {
    name: &'static str,
    unit: &'static str,
    value: f64,
}

impl LogJournal {
    fn line(&self, entry: &Entry) -> Value {
        let mut line = json!(entry);
        line["level"] = level(&entry.happening).into();
        let metrics = metrics(&entry.happening);
        if metrics.is_empty() {
            return line;
        }
        let definitions: Vec<_> = metrics
            .iter()
            .map(|metric| json!({"Name": metric.name, "Unit": metric.unit}))
            .collect();
        line["_aws"] = json!({
            "Timestamp": entry.at.as_millisecond(),
            "CloudWatchMetrics": [
                {"Namespace": "Longhaul", "Dimensions": [["Deployment"]], "Metrics": definitions},
            ],
        });
        line["Deployment"] = self.deployment.as_str().into();
        for metric in metrics {
            line[metric.name] = metric.value.into();
        }
        line
    }
}

impl Journal for LogJournal {
    fn note(&self, entry: Entry) {
        // A log that cannot be written must not stop an operation.
        let _ = stdout().write_all(format!("{}\n", self.line(&entry)).as_bytes());
    }
}

fn level(happening: &Happening) -> &'static str {
    match happening {
        Happening::Abandoned { .. } | Happening::Trouble { .. } => "ERROR",
        Happening::Answered { status: Status::Failed, .. }
        | Happening::Called { error: Some(_), .. }
        | Happening::Unconfirmed { .. }
        | Happening::Revived => "WARN",
        _ => "INFO",
    }
}

fn metrics(happening: &Happening) -> Vec<Metric> {
    let count = |name| Metric { name, unit: "Count", value: 1.0 };
    match happening {
        Happening::Received { .. } => vec![count("Requests")],
        Happening::Answered { status, took, .. } => vec![
            count(if *status == Status::Success { "Succeeded" } else { "Failed" }),
            Metric { name: "TimeToVerdict", unit: "Seconds", value: took.as_secs_f64() },
        ],
        Happening::Revived => vec![count("Revived")],
        Happening::Abandoned { .. } => vec![count("Abandoned")],
        Happening::Drift { fields } if !fields.is_empty() => vec![count("Drifted")],
        Happening::Trouble { .. } => vec![count("Trouble")],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use jiff::Timestamp;
    use longhaul_engine::journal::Subject;

    use super::*;

    fn line(happening: Happening) -> Value {
        let subject = Subject { name: "Warehouse".into(), ..Subject::default() };
        let at = Timestamp::from_second(1_800_000_000).unwrap();
        LogJournal { deployment: "longhaul".into() }.line(&Entry { at, subject, happening })
    }

    #[test]
    fn a_verdict_carries_its_metrics_in_embedded_metric_format() {
        let line = line(Happening::Answered {
            request: "Create".into(),
            status: Status::Failed,
            code: longhaul_engine::Code::CloudError,
            reason: "no capacity".into(),
            took: Duration::from_millis(1500),
        });
        let directive = json!({
            "Namespace": "Longhaul",
            "Dimensions": [["Deployment"]],
            "Metrics": [{"Name": "Failed", "Unit": "Count"}, {"Name": "TimeToVerdict", "Unit": "Seconds"}],
        });
        assert_eq!(
            line["_aws"],
            json!({"Timestamp": 1_800_000_000_000_i64, "CloudWatchMetrics": [directive]})
        );
        assert_eq!(
            json!([line["Deployment"], line["Failed"], line["TimeToVerdict"], line["level"]]),
            json!(["longhaul", 1.0, 1.5, "WARN"])
        );
    }

    #[test]
    fn an_entry_is_one_line_whatever_its_text() {
        let line = line(Happening::Ignored { why: "one\n{\"level\":\"ERROR\"}".into() });
        assert_eq!(line.to_string().lines().count(), 1);
        assert_eq!((line["level"].as_str(), line.get("_aws")), (Some("INFO"), None));
    }
}
