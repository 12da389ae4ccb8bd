//! Backups on a volume.

use std::fs;
use std::io::{BufWriter, Read};
use std::path::PathBuf;

use anyhow::Result;

use super::{File, Fill, PARTIAL, Place};

pub struct Directory(pub PathBuf);

impl Place for Directory {
    fn list(&self) -> Result<Vec<File>> {
        let file = |entry: std::io::Result<fs::DirEntry>| {
            let (name, metadata) = entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?)))?;
            Ok(File {
                name: name.display().to_string(),
                size: metadata.len(),
                modified: metadata.modified()?.try_into()?,
            })
        };
        fs::read_dir(&self.0)?.map(file).collect()
    }

    fn read(&self, name: &str) -> Result<Box<dyn Read>> {
        Ok(Box::new(fs::File::open(self.0.join(name))?))
    }

    /// A dump holds signing keys and password hashes. Only its owner can read a temporary file, and it stays so.
    fn write(&self, name: &str, fill: Fill) -> Result<()> {
        let file = tempfile::Builder::new().prefix(&format!("{name}.")).suffix(PARTIAL).tempfile_in(&self.0)?;
        let mut writer = BufWriter::with_capacity(1 << 20, file.as_file());
        fill(&mut writer)?;
        writer.into_inner().map_err(std::io::IntoInnerError::into_error)?.sync_all()?;
        file.persist(self.0.join(name))?;
        Ok(fs::File::open(&self.0)?.sync_all()?)
    }

    fn remove(&self, name: &str) -> Result<()> {
        Ok(fs::remove_file(self.0.join(name))?)
    }
}
