//! What `plan` prints.

use std::fmt;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::model::MASK;
use crate::model::change::{Action, Change};

#[derive(Default, Serialize)]
pub struct Report {
    pub resources: Vec<Entry>,
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct Entry {
    pub kind: &'static str,
    /// `namespace/name`.
    pub name: String,
    pub instance: Option<Outlook>,
    pub changes: Vec<Line>,
    /// Drift that `driftPolicy: Report` leaves.
    pub reported: Vec<String>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Outlook {
    pub version: Option<String>,
    pub effect: String,
    pub why: String,
}

#[derive(Serialize)]
pub struct Line {
    pub action: Action,
    pub object: String,
    pub fields: Vec<Field>,
}

#[derive(Serialize)]
pub struct Field {
    field: String,
    old: Value,
    new: Value,
}

impl From<&Change> for Line {
    fn from(change: &Change) -> Self {
        let fields = change.edits.iter().map(|edit| {
            let secret = edit.secret || edit.field.ends_with("private.key");
            let shown = |value: &Value| if secret && !value.is_null() { json!(MASK) } else { value.clone() };
            Field { field: edit.field.clone(), old: shown(&edit.old), new: shown(&edit.new) }
        });
        Self { action: change.action, object: change.address.to_string(), fields: fields.collect() }
    }
}

impl Entry {
    fn is_changed(&self) -> bool {
        !self.changes.is_empty() || self.instance.as_ref().is_some_and(|outlook| outlook.effect != "none")
    }
}

impl Report {
    pub fn exit_code(&self) -> ExitCode {
        if self.resources.iter().any(|entry| !entry.problems.is_empty()) {
            ExitCode::FAILURE
        } else if self.resources.iter().any(Entry::is_changed) {
            ExitCode::from(2)
        } else {
            ExitCode::SUCCESS
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bold, [green, yellow, red]) =
            (Style::new().bold(), [AnsiColor::Green, AnsiColor::Yellow, AnsiColor::Red].map(AnsiColor::on_default));
        let has_news = |entry: &&Entry| {
            entry.is_changed() || entry.instance.is_some() || entry.problems.len() + entry.reported.len() > 0
        };
        for entry in self.resources.iter().filter(has_news) {
            writeln!(f, "{bold}{} {}{bold:#}", entry.kind, entry.name)?;
            if let Some(Outlook { version, effect, why }) = &entry.instance {
                writeln!(
                    f,
                    "  version: {}\n  {yellow}{effect}{yellow:#}: {why}",
                    version.as_deref().unwrap_or("not resolved")
                )?;
            }
            for Line { action, object, fields } in &entry.changes {
                let (sign, colour) = match action {
                    Action::Create => ('+', green),
                    Action::Update => ('~', yellow),
                    Action::Remove => ('-', red),
                };
                writeln!(f, "  {colour}{sign} {object}{colour:#}")?;
                for Field { field, old, new } in fields {
                    let old = if *action == Action::Create { String::new() } else { format!("{old} -> ") };
                    writeln!(f, "      {field}: {old}{new}")?;
                }
            }
            entry.reported.iter().try_for_each(|place| writeln!(f, "  ? drift that is only reported: {place}"))?;
            entry.problems.iter().try_for_each(|problem| writeln!(f, "  {red}! {problem}{red:#}"))?;
        }
        let count = |test: fn(&Entry) -> bool| self.resources.iter().filter(|entry| test(entry)).count();
        let (changed, troubled) = (count(Entry::is_changed), count(|entry| !entry.problems.is_empty()));
        writeln!(f, "Resources: {}. With changes: {changed}. With problems: {troubled}.", self.resources.len())
    }
}
