//! kubectl finds a plugin, and its completion, by the name under which a program is installed.

use std::path::Path;

pub const PLUGIN: &str = "kubectl-keycloak";
pub const COMPLETER: &str = "kubectl_complete-keycloak";
/// Tell kubectl whether the shell may offer files.
const FILES: &str = ":0";
const NO_FILES: &str = ":4";

pub fn is_called(name: &str) -> bool {
    std::env::args_os().next().is_some_and(|program| Path::new(&program).file_stem().is_some_and(|stem| stem == name))
}

/// What can stand for the last of `words`, in the lines that kubectl reads.
pub fn complete(mut command: clap::Command, words: &[String]) -> Vec<String> {
    command.build();
    let (begun, before) = words.split_last().map_or(("", &[][..]), |(last, before)| (last.as_str(), before));
    let chosen = before.iter().find_map(|word| command.find_subcommand(word));
    let flags = || chosen.unwrap_or(&command).get_arguments().filter(|flag| chosen.is_some() || flag.is_global_set());
    let spellings =
        |flag: &clap::Arg| [flag.get_long().map(|it| format!("--{it}")), flag.get_short().map(|it| format!("-{it}"))];
    let open_flag = flags().find(|flag| {
        flag.get_action().takes_values()
            && before.last().is_some_and(|last| spellings(flag).contains(&Some(last.clone())))
    });
    let candidates: Vec<String> = match (open_flag, chosen) {
        (Some(flag), _) => flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect(),
        (None, None) if !begun.starts_with('-') => {
            command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name().to_owned()).collect()
        }
        _ => flags().filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect(),
    };
    let takes_file = open_flag.is_some_and(|flag| flag.get_value_hint() == clap::ValueHint::AnyPath);
    let fitting = candidates.into_iter().filter(|candidate| candidate.starts_with(begun));
    fitting.chain([if takes_file { FILES } else { NO_FILES }.to_owned()]).collect()
}
