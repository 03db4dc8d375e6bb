//! What happened in a rehearsal, with repeats folded. Everything in it is safe to show.

use std::collections::HashMap;

use longhaul_engine::Worker;
use longhaul_engine::journal::Happening;
use longhaul_protocol::cloudformation::Status;
use longhaul_stack::StackEvent;
use serde::Serialize;

use crate::mask::Mask;

pub const UNFINISHED: &str = "the rehearsal stopped waiting for work that had not ended";

#[derive(Default)]
pub struct Timeline {
    lines: Vec<Line>,
    /// Each name's lines since its last one that cannot repeat.
    recent: HashMap<String, Vec<usize>>,
}

#[derive(Serialize)]
pub struct Line {
    /// Since the rehearsal began.
    pub seconds: u64,
    /// A logical id, an event's key, or the stack's name.
    pub name: String,
    #[serde(flatten)]
    pub what: What,
    pub times: u32,
    pub last_seconds: u64,
}

#[derive(PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum What {
    /// A line of CloudFormation's event list.
    Status {
        status: String,
        resource_type: String,
        physical_id: String,
        reason: String,
        placeholder: bool,
    },
    Received {
        request: String,
    },
    Looked {
        worker: Worker,
        status: String,
    },
    Called {
        worker: Worker,
        call: String,
        api: Vec<String>,
        fields: Vec<String>,
        error: Option<String>,
    },
    Answered {
        status: Status,
        reason: String,
        took_seconds: u64,
    },
    Note {
        text: String,
    },
    Trouble {
        error: String,
    },
    /// The rehearsal stopped waiting for work that was still going on.
    Unfinished,
}

impl Timeline {
    pub fn add(&mut self, seconds: u64, name: String, what: What) {
        let recent = self.recent.entry(name.clone()).or_default();
        // A retry alternates between a look and a failure, so it repeats the line before last.
        let is_retrying =
            recent.iter().rev().take(2).any(|index| self.lines[*index].what.is_setback());
        let mut candidates = recent.iter().rev().take(if is_retrying { 2 } else { 1 });
        if let Some(index) = candidates.find(|index| self.lines[**index].what.is_repeated_by(&what))
        {
            self.lines[*index].times += 1;
            self.lines[*index].last_seconds = seconds;
            return;
        }
        if what.is_setback() || matches!(what, What::Looked { .. }) {
            recent.push(self.lines.len());
        } else {
            recent.clear();
        }
        self.lines.push(Line { seconds, name, what, times: 1, last_seconds: seconds });
    }

    pub fn take(&mut self) -> Vec<Line> {
        std::mem::take(self).lines
    }
}

impl What {
    pub fn of_stack(event: &StackEvent, placeholder: bool, mask: &Mask) -> Self {
        Self::Status {
            status: event.status.clone(),
            resource_type: mask.show(&event.resource_type),
            physical_id: mask.show(&event.physical_id),
            reason: mask.show(&event.reason),
            placeholder,
        }
    }

    /// `api` has the cloud's own names for the changing calls that it received meanwhile.
    pub fn of_engine(happening: Happening, api: &mut Vec<String>, mask: &Mask) -> Self {
        let show_all =
            |texts: &[String]| texts.iter().map(|text| mask.show(text)).collect::<Vec<_>>();
        match happening {
            Happening::Received { request } => Self::Received { request },
            Happening::Looked { worker, status } => {
                Self::Looked { worker, status: mask.show(&status) }
            }
            Happening::Called { worker, call, fields, error } => Self::Called {
                worker,
                call,
                api: std::mem::take(api),
                fields: show_all(&fields),
                error: error.map(|error| mask.show(&error)),
            },
            Happening::Answered { status, reason, took, .. } => {
                Self::Answered { status, reason: mask.show(&reason), took_seconds: took.as_secs() }
            }
            Happening::Ignored { why } => Self::Note { text: format!("ignored {why}") },
            Happening::Unconfirmed { doubt } => {
                Self::Note { text: format!("will ask CloudFormation again: {}", mask.show(&doubt)) }
            }
            Happening::Allowed { .. } => Self::Note { text: "allowed".into() },
            Happening::Revived => Self::Note { text: "sweep revived the operation".into() },
            Happening::Drift { fields } if fields.is_empty() => {
                Self::Note { text: "drift cleared".into() }
            }
            Happening::Drift { fields } => {
                Self::Note { text: format!("drift in {}", show_all(&fields).join(", ")) }
            }
            Happening::Abandoned { reason } => {
                Self::Trouble { error: format!("gave up: {}", mask.show(&reason)) }
            }
            Happening::Trouble { error } => Self::Trouble { error: mask.show(&error) },
        }
    }

    /// Why a request failed, if this says that one did.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Answered { status: Status::Failed, reason, .. } => Some(reason),
            Self::Status { status, reason, .. }
                if status.contains("FAILED") || status.contains("ROLLBACK") =>
            {
                Some(reason.as_str()).filter(|reason| !reason.is_empty())
            }
            Self::Unfinished => Some(UNFINISHED),
            _ => None,
        }
    }

    fn is_setback(&self) -> bool {
        matches!(self, Self::Called { error: Some(_), .. } | Self::Trouble { .. })
    }

    fn is_repeated_by(&self, next: &Self) -> bool {
        match (self, next) {
            (Self::Looked { status, .. }, Self::Looked { status: next, .. }) => status == next,
            _ => self == next,
        }
    }
}
