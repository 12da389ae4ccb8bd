//! What `plan` prints.

use std::fmt;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::engine::MASK;
use crate::engine::change::{Action, Change};

#[derive(Default, Serialize)]
pub struct PlanOutput {
    pub resources: Vec<ResourceChanges>,
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct ResourceChanges {
    pub kind: &'static str,
    /// `namespace/name`.
    pub name: String,
    pub instance: Option<InstanceEffect>,
    pub changes: Vec<Line>,
    /// Drift that `driftPolicy: Report` leaves.
    pub reported: Vec<String>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct InstanceEffect {
    pub version: Option<String>,
    pub effect: String,
    pub why: String,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Line {
    pub action: Action,
    pub object: String,
    /// For a rename, where the object is now.
    from: Option<String>,
    /// For a removal, what goes with it that no spec can bring back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    destroys: Vec<String>,
    fields: Vec<Field>,
}

impl Line {
    pub fn new(action: Action, object: String) -> Self {
        Self { action, object, from: None, destroys: Vec::new(), fields: Vec::new() }
    }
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
        let (from, destroys) = (change.from.as_ref().map(ToString::to_string), change.destroys.clone());
        Self { from, destroys, fields: fields.collect(), ..Self::new(change.action, change.address.to_string()) }
    }
}

impl ResourceChanges {
    fn is_changed(&self) -> bool {
        !self.changes.is_empty() || self.instance.as_ref().is_some_and(|outlook| outlook.effect != "none")
    }
}

impl PlanOutput {
    pub fn exit_code(&self) -> ExitCode {
        if self.resources.iter().any(|entry| !entry.problems.is_empty()) {
            ExitCode::FAILURE
        } else if self.resources.iter().any(ResourceChanges::is_changed) {
            ExitCode::from(2)
        } else {
            ExitCode::SUCCESS
        }
    }
}

impl fmt::Display for PlanOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bold, [green, yellow, red]) =
            (Style::new().bold(), [AnsiColor::Green, AnsiColor::Yellow, AnsiColor::Red].map(AnsiColor::on_default));
        let has_news = |entry: &&ResourceChanges| {
            entry.is_changed() || entry.instance.is_some() || entry.problems.len() + entry.reported.len() > 0
        };
        for entry in self.resources.iter().filter(has_news) {
            writeln!(f, "{bold}{} {}{bold:#}", entry.kind, entry.name)?;
            if let Some(InstanceEffect { version, effect, why }) = &entry.instance {
                writeln!(
                    f,
                    "  version: {}\n  {yellow}{effect}{yellow:#}: {why}",
                    version.as_deref().unwrap_or("not resolved")
                )?;
            }
            for Line { action, object, from, destroys, fields } in &entry.changes {
                let (sign, colour) = match action {
                    Action::Create => ('+', green),
                    Action::Update | Action::Rename => ('~', yellow),
                    Action::Remove => ('-', red),
                };
                writeln!(f, "  {colour}{sign} {object}{colour:#}")?;
                from.iter().try_for_each(|from| writeln!(f, "      renamed from {from}"))?;
                destroys.iter().try_for_each(|loss| writeln!(f, "      {red}destroys {loss}{red:#}"))?;
                for Field { field, old, new } in fields {
                    let old = if *action == Action::Create { String::new() } else { format!("{old} -> ") };
                    writeln!(f, "      {field}: {old}{new}")?;
                }
            }
            entry.reported.iter().try_for_each(|place| writeln!(f, "  ? drift that is only reported: {place}"))?;
            entry.problems.iter().try_for_each(|problem| writeln!(f, "  {red}! {problem}{red:#}"))?;
        }
        let count = |test: fn(&ResourceChanges) -> bool| self.resources.iter().filter(|entry| test(entry)).count();
        let (changed, with_problems) = (count(ResourceChanges::is_changed), count(|entry| !entry.problems.is_empty()));
        writeln!(f, "Resources: {}. With changes: {changed}. With problems: {with_problems}.", self.resources.len())
    }
}
