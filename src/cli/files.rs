//! Reads YAML and JSON as people have it.

use std::io::Read;
use std::path::Path;

use anyhow::{Context as _, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use walkdir::WalkDir;

const MAX_FILE_BYTES: u64 = 64 << 20;

pub struct InputDocument {
    pub file: String,
    pub value: Value,
}

/// A file, `-` for stdin, or a directory with all that is below it. Lists are taken apart.
///
/// `mend_json` gets a second try at a text that is no JSON, before it is read as YAML.
pub fn read(path: &Path, mend_json: fn(&str) -> String) -> anyhow::Result<Vec<InputDocument>> {
    if path == Path::new("-") {
        return parse("stdin", std::io::stdin(), mend_json);
    }
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut documents = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        let entry = entry.map_err(|error| anyhow!("{error}"))?;
        let is_data = entry
            .path()
            .extension()
            .is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)));
        if !entry.file_type().is_dir() && (is_data || entry.depth() == 0) {
            let file = entry.path().display().to_string();
            documents.extend(parse(&file, std::fs::File::open(entry.path()).context(file.clone())?, mend_json)?);
        }
    }
    Ok(documents)
}

fn parse(file: &str, source: impl Read, mend_json: fn(&str) -> String) -> anyhow::Result<Vec<InputDocument>> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).context(file.to_owned())?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{file} is over the limit of 64 MiB");
    // This follows a byte-order mark, such as that of PowerShell's UTF-16.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{file} is not UTF-8 text");
    // JSON is YAML too, but its own parser takes an export of any size.
    let as_json = |text: &str| serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>();
    let values = match as_json(&text).or_else(|_| as_json(&mend_json(&text))) {
        Ok(values) => values,
        // A quoted line could hold a secret.
        Err(_) => serde_saphyr::from_multiple(&text).map_err(|error| anyhow!("{file}: {}", error.without_snippet()))?,
    };
    Ok(unpack(values).into_iter().map(|value| InputDocument { file: file.to_owned(), value }).collect())
}

fn unpack(values: Vec<Value>) -> Vec<Value> {
    let contents = |mut value: Value| match value {
        Value::Array(items) => unpack(items),
        Value::Object(_) if value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) => {
            unpack(vec![value["items"].take()])
        }
        Value::Object(_) => vec![value],
        _ => Vec::new(),
    };
    values.into_iter().flat_map(contents).collect()
}

/// Also returns the fields that `T` does not have. An error names its field.
pub fn typed<T: DeserializeOwned>(value: &Value) -> anyhow::Result<(T, Vec<String>)> {
    let mut unknown = Vec::new();
    let mut note = |path: serde_ignored::Path| unknown.push(path.to_string().replace(".?", ""));
    let typed = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note));
    Ok((typed.map_err(|error| anyhow!("{}", error.to_string().replace(".?", "")))?, unknown))
}
