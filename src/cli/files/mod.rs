//! Reads YAML and JSON as people have it.

mod document;

use std::io::Read;
use std::path::Path;

use self::document::Place;
use anyhow::{Context as _, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::borrow::Cow;
use walkdir::WalkDir;

const MAX_FILE_BYTES: u64 = 256 << 20;

pub struct InputDocument {
    pub file: String,
    pub value: Value,
}

#[derive(Clone, Copy)]
pub enum Content {
    Manifests,
    /// With a function that makes YAML of what Keycloak's tools take beyond it.
    Realms(fn(&str) -> Cow<str>),
}

/// A file, `-` for stdin, or a directory with all that is below it. Lists are taken apart.
pub fn read(path: &Path, content: Content) -> anyhow::Result<Vec<InputDocument>> {
    if path == Path::new("-") {
        return parse("stdin", std::io::stdin(), content);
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
            documents.extend(parse(&file, std::fs::File::open(entry.path()).context(file.clone())?, content)?);
        }
    }
    Ok(documents)
}

fn parse(file: &str, source: impl Read, content: Content) -> anyhow::Result<Vec<InputDocument>> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).context(file.to_owned())?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{file} is over the limit of 256 MiB");
    // This follows a byte-order mark, such as that of PowerShell's UTF-16.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{file} is not UTF-8 text");
    let values = match content {
        Content::Manifests => document::read_all(&text, Place::Any),
        Content::Realms(prepare) => document::read_all(&prepare(&text), Place::Realm),
    };
    let values = unpack(values.map_err(|why| anyhow!("{file}: {why}"))?);
    Ok(values.into_iter().map(|value| InputDocument { file: file.to_owned(), value }).collect())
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
