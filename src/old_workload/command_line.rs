//! The arguments that a container gives to `kc.sh`. Pure.

use k8s_openapi::api::core::v1::Container;

use super::settings::{Setting, Settings, Variables};

/// Returns the arguments for `kc.sh`, with the container's variables filled in.
pub(super) fn of(server: &Container, variables: &Variables, unread: &mut Vec<String>) -> Vec<Setting> {
    let words = server.command.iter().chain(&server.args).flatten();
    let words = words.flat_map(|word| flag_and_value(&Setting::literal(word)));
    let mut words = Vec::from_iter(words.map(|word| word.expanded(['(', ')'], variables)));
    if server.command.is_none() {
        return words;
    }
    let is_shell = words.first().is_some_and(|program| ["sh", "bash"].contains(&file_name(&program.text)));
    if let Some(script) = words.iter().skip(2).find(|word| is_shell && word.text.contains("kc.sh ")).cloned() {
        words = split(&script).iter().map(|word| with_braces(word).expanded(['{', '}'], variables)).collect();
    }
    let launcher = words.iter().rposition(|word| file_name(&word.text) == "kc.sh");
    if launcher.is_none_or(|at| words[..at].iter().any(|word| word.text != "exec")) {
        unread
            .push("The container's command does more than start Keycloak, and the rest of it is left out.".to_owned());
    }
    launcher.map(|at| words.split_off(at + 1)).unwrap_or_default()
}

/// Splits a command line into words, as a shell does.
pub(super) fn split(line: &Setting) -> Vec<Setting> {
    shlex::split(&line.text)
        .unwrap_or_default()
        .into_iter()
        .flat_map(|word| flag_and_value(&line.derived(word)))
        .collect()
}

/// `--flag=` and its value as two words, so that a value which is one variable still refers to that variable's Secret.
fn flag_and_value(word: &Setting) -> Vec<Setting> {
    match word.text.split_once('=').filter(|(flag, _)| flag.starts_with("--")) {
        Some((flag, value)) => vec![Setting::literal(&format!("{flag}=")), word.derived(value.to_owned())],
        None => vec![word.clone()],
    }
}

pub(super) fn apply(arguments: Vec<Setting>, settings: &mut Settings) {
    let mut arguments = arguments.into_iter().peekable();
    while let Some(argument) = arguments.next() {
        let (flag, value) = match argument.text.split_once('=') {
            Some((flag, "")) if flag.starts_with("--") => (flag, arguments.next()),
            Some((flag, value)) => (flag, Some(argument.derived(value.to_owned()))),
            None => (argument.text.as_str(), None),
        };
        match flag {
            "start" | "--verbose" | "-v" | "--auto-build" => {}
            "start-dev" => settings.is_dev_mode = true,
            "--optimized" => settings.is_optimized = true,
            _ if flag.starts_with("-D") => settings.java_flags.push(argument.clone()),
            "--import-realm" => settings.unread.push(
                "--import-realm is left out. The realms are in the database; `export --file` makes manifests of them."
                    .to_owned(),
            ),
            _ => match (flag.strip_prefix("--"), value.or_else(|| arguments.next_if(|it| !it.text.starts_with('-')))) {
                (Some(option), Some(value)) if option != "config-file" => {
                    settings.options.insert(option.to_owned(), value);
                }
                _ if flag.starts_with('-') => settings.unread.push(format!("The argument {flag} is left out.")),
                _ => settings.unread.push("A word on the command line is no option, and is left out.".to_owned()),
            },
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `${NAME}` for a `$NAME` that ends the word.
fn with_braces(word: &Setting) -> Setting {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric());
    match word.text.rsplit_once('$') {
        Some((before, name)) if is_name(name) => word.derived(format!("{before}${{{name}}}")),
        _ => word.clone(),
    }
}
