//! Names that Kubernetes takes.

use std::collections::HashSet;

const MAX_LENGTH: usize = 56;

#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn unique(&mut self, text: &str) -> String {
        let text = text.to_ascii_lowercase();
        let mut name = text
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("-");
        name.truncate(MAX_LENGTH);
        let name = Some(name.trim_end_matches('-')).filter(|name| !name.is_empty()).unwrap_or("unnamed");
        let mut candidates = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}-{number}")));
        candidates.find(|candidate| self.0.insert(candidate.clone())).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gets_a_valid_name_of_its_own() {
        let mut names = Names::default();
        let made = ["My App", "my_app", "my-app-2", "日本", "https://sp.example.com/", &"a".repeat(300)]
            .map(|text| names.unique(text));
        assert_eq!(
            made,
            ["my-app", "my-app-2", "my-app-2-2", "unnamed", "https-sp-example-com", &"a".repeat(MAX_LENGTH)]
        );
    }
}
