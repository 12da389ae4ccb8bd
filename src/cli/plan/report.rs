//! What `plan` prints.

use std::fmt;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::details;
use crate::engine::client::sharing::SHARED_WITH;
use crate::engine::kinds::flow;
use crate::engine::model::MASK;
use crate::engine::model::change::{Action, Change, Edit};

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
    /// It is in the cluster, and no longer in the files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
    pub instance: Option<InstanceEffect>,
    pub changes: Vec<Line>,
    /// Drift that `driftPolicy: Report` leaves.
    pub reported: Vec<String>,
    pub warnings: Vec<String>,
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

    pub fn of_spec(edits: &[Edit]) -> Self {
        Self { fields: edits.iter().map(Field::from).collect(), ..Self::new(Action::Update, "spec".to_owned()) }
    }
}

#[derive(Serialize)]
pub struct Field {
    field: String,
    old: Value,
    new: Value,
}

impl From<&Edit> for Field {
    fn from(edit: &Edit) -> Self {
        if edit.field == SHARED_WITH {
            let as_in_spec =
                |stored: &Value| serde_json::from_str(stored.as_str().unwrap_or_default()).unwrap_or(json!([]));
            return Self { field: "sharedWith".to_owned(), old: as_in_spec(&edit.old), new: as_in_spec(&edit.new) };
        }
        let secret = edit.secret || edit.field.ends_with("private.key");
        let shown = |value: &Value| {
            let mut value = if secret && !value.is_null() { json!(MASK) } else { value.clone() };
            if edit.field == "executions" {
                flow::mask_secrets(&mut value, &[]);
            }
            value
        };
        Self { field: edit.field.clone(), old: shown(&edit.old), new: shown(&edit.new) }
    }
}

impl From<&Change> for Line {
    fn from(change: &Change) -> Self {
        let fields = change.edits.iter().map(Field::from);
        let (from, destroys) = (change.from.as_ref().map(ToString::to_string), change.destroys.clone());
        Self { from, destroys, fields: fields.collect(), ..Self::new(change.action, change.address.to_string()) }
    }
}

impl ResourceChanges {
    pub fn new(kind: &'static str, name: &impl ToString) -> Self {
        Self { kind, name: name.to_string(), ..Self::default() }
    }

    fn has_news(&self) -> bool {
        self.is_changed()
            || self.instance.is_some()
            || self.problems.len() + self.warnings.len() + self.reported.len() > 0
    }

    fn title(&self) -> String {
        format!("{} {}{}", self.kind, self.name, if self.deleted { " (deleted)" } else { "" })
    }

    /// Each with its colour. The signs are those of a diff.
    fn lines(&self) -> Vec<(Style, String)> {
        let [green, yellow, red] = [AnsiColor::Green, AnsiColor::Yellow, AnsiColor::Red].map(AnsiColor::on_default);
        let (plain, mut lines) = (Style::new(), Vec::new());
        if let Some(InstanceEffect { version, effect, why }) = &self.instance {
            lines.push((plain, format!("version: {}", version.as_deref().unwrap_or("not resolved"))));
            lines.push((yellow, format!("{effect}: {why}")));
        }
        for Line { action, object, from, destroys, fields } in &self.changes {
            lines.push(match action {
                Action::Create => (green, format!("+ {object}")),
                Action::Update | Action::Rename => (yellow, format!("~ {object}")),
                Action::Remove => (red, format!("- {object}")),
            });
            lines.extend(from.iter().map(|from| (plain, format!("    renamed from {from}"))));
            lines.extend(destroys.iter().map(|loss| (red, format!("    destroys {loss}"))));
            for Field { field, old, new } in fields {
                let is_short = *action == Action::Create && !new[0].is_object();
                let mut shown =
                    if is_short { vec![format!("{field}: {new}")] } else { details::lines(field, old, new) };
                // A secret changes behind its mask.
                if shown.is_empty() {
                    shown.push(if new[0].is_object() {
                        format!("{field}: is written again")
                    } else {
                        format!("{field}: {old} -> {new}")
                    });
                }
                lines.extend(shown.into_iter().map(|line| (plain, format!("    {line}"))));
            }
        }
        lines.extend(self.reported.iter().map(|place| (plain, format!("? drift that is only reported: {place}"))));
        lines.extend(self.warnings.iter().map(|warning| (yellow, format!("? {warning}"))));
        lines.extend(self.problems.iter().map(|problem| (red, format!("! {problem}"))));
        lines
    }

    fn is_changed(&self) -> bool {
        self.deleted
            || !self.changes.is_empty()
            || self.instance.as_ref().is_some_and(|outlook| outlook.effect != "none")
    }
}

impl PlanOutput {
    fn totals(&self) -> String {
        let count = |test: fn(&ResourceChanges) -> bool| self.resources.iter().filter(|entry| test(entry)).count();
        let (changed, with_problems) = (count(ResourceChanges::is_changed), count(|entry| !entry.problems.is_empty()));
        format!("Resources: {}. With changes: {changed}. With problems: {with_problems}.", self.resources.len())
    }

    /// Returns a comment for a pull request. All text from the manifests is inside fences that it cannot end.
    pub fn markdown(&self) -> String {
        let section = |entry: &ResourceChanges| {
            let lines = entry.lines().into_iter().map(|(_, line)| line);
            let text = Vec::from_iter([format!("@@ {} @@", entry.title())].into_iter().chain(lines)).join("\n");
            let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
            let fence = "`".repeat(longest.max(2) + 1);
            format!("\n{fence}diff\n{text}\n{fence}\n")
        };
        let mut news: Vec<_> = self.resources.iter().filter(|entry| entry.has_news()).collect();
        news.sort_by_key(|entry| (entry.problems.is_empty(), !entry.deleted, entry.kind == "KeycloakClient"));
        let key = "`+` is created, `~` changed and `-` removed. `!` is a problem, and `?` a warning.";
        format!("### Keycloak plan\n\n{}\n\n{key}\n{}", self.totals(), String::from_iter(news.into_iter().map(section)))
    }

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
        let bold = Style::new().bold();
        for entry in self.resources.iter().filter(|entry| entry.has_news()) {
            writeln!(f, "{bold}{}{bold:#}", entry.title())?;
            entry.lines().iter().try_for_each(|(style, line)| writeln!(f, "  {style}{line}{style:#}"))?;
        }
        writeln!(f, "{}", self.totals())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sharing_is_shown_as_the_spec_has_it() {
        let changes = vec![Line::of_spec(&[Edit::set(SHARED_WITH, r#"[{"namespace":"shop"}]"#)])];
        let lines = ResourceChanges { changes, ..ResourceChanges::default() }.lines();
        assert_eq!(lines[1].1, r#"    sharedWith: + {"namespace":"shop"}"#);
    }

    #[test]
    fn the_secret_of_a_step_is_never_shown() {
        let steps = |role: &str| json!([{"authenticator": "a", "config": {"secret.key": "hunter2", "role": role}}]);
        let shown =
            json!(Field::from(&Edit { old: steps("boss"), ..Edit::set("executions", steps("chief")) })).to_string();
        assert!(shown.contains("chief") && !shown.contains("hunter2"), "{shown}");
    }

    #[test]
    fn markdown_begins_with_the_problems_and_no_text_ends_its_fence() {
        let changed = ResourceChanges {
            changes: vec![Line::new(Action::Create, "role".into())],
            ..ResourceChanges::new("A", &"a")
        };
        let refused = ResourceChanges { problems: vec!["\n```\n# b".into()], ..ResourceChanges::new("B", &"b") };
        let sections = "\n````diff\n@@ B b @@\n! \n```\n# b\n````\n\n```diff\n@@ A a @@\n+ role\n```\n";
        assert!(PlanOutput { resources: vec![changed, refused] }.markdown().ends_with(sections));
    }
}
