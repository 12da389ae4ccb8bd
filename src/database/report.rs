//! What a pod tells the operator: lines of `NAME=VALUE` in its termination message.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result};

#[derive(Default)]
pub struct Report(String);

impl Report {
    pub fn add(&mut self, name: &str, value: impl Display) {
        self.0 += &format!("{name}={}\n", value.to_string().replace(['\r', '\n'], " "));
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        print!("{}", self.0);
        std::fs::write(file, &self.0).with_context(|| format!("cannot write {}", file.display()))
    }
}
