//! Runs a database's own tools.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};

/// A command that gets none of the pod's secrets.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// A running program, which is killed when this is dropped.
pub struct Program {
    name: String,
    child: Child,
    errors: File,
}

impl Program {
    pub fn start(command: &mut Command, input: Stdio, output: Stdio) -> Result<Self> {
        let (name, errors) = (command.get_program().display().to_string(), tempfile::tempfile()?);
        let child = command.stdin(input).stdout(output).stderr(errors.try_clone()?).spawn();
        Ok(Self { child: child.with_context(|| format!("this image cannot run {name}"))?, name, errors })
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    /// Waits for its end. The error is what it complained of.
    pub fn finish(&mut self) -> Result<()> {
        let status = self.child.wait()?;
        if status.success() {
            return Ok(());
        }
        let mut errors = Vec::new();
        self.errors.rewind()?;
        self.errors.read_to_end(&mut errors)?;
        Err(complaint(&String::from_utf8_lossy(&errors))
            .unwrap_or_else(|| anyhow!("{} ended with {status}", self.name)))
    }

    fn output(&mut self) -> Result<BufReader<ChildStdout>> {
        Ok(BufReader::new(self.child.stdout.take().context("it has no output")?))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Only the lines that name the error: the others quote statements and rows, which may hold secrets.
fn complaint(errors: &str) -> Option<anyhow::Error> {
    let is_error = |line: &&str| {
        let start = line[..line.floor_char_boundary(60)].to_lowercase();
        ["error", "fatal", "couldn't"].iter().any(|mark| start.contains(mark))
            && !["location:", "context:", "detail:", "line ", "insert "].iter().any(|quote| start.starts_with(quote))
    };
    let lines: Vec<_> = errors.lines().filter(is_error).take(2).map(str::trim).collect();
    (!lines.is_empty()).then(|| anyhow!(lines.join(". ")))
}

/// What `command` prints when it is given `input`.
pub fn output(command: &mut Command, input: &str) -> Result<String> {
    let (mut file, mut text) = (tempfile::tempfile()?, String::new());
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    let mut program = Program::start(command, file.into(), Stdio::piped())?;
    program.output()?.read_to_string(&mut text)?;
    program.finish().map(|()| text)
}

/// Lets `read` take what `command` prints.
pub fn read_from(command: &mut Command, read: impl FnOnce(&mut dyn BufRead) -> Result<()>) -> Result<()> {
    let mut program = Program::start(command, Stdio::null(), Stdio::piped())?;
    read(&mut program.output()?)?;
    program.finish()
}

/// Lets `write` give `command` its input.
pub fn write_to(command: &mut Command, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut program = Program::start(command, Stdio::piped(), Stdio::null())?;
    let mut input = BufWriter::new(program.child.stdin.take().context("it has no input")?);
    let written = write(&mut input).and_then(|()| Ok(input.flush()?));
    drop(input);
    let is_cut_off = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    match written {
        // The program has exited, and its own error says more than the broken pipe.
        Err(error) if is_cut_off(&error) => program.finish().and(Err(error)),
        Err(error) => Err(error),
        Ok(()) => program.finish(),
    }
}

/// An SQL shell that keeps its connection between statements.
pub struct Session {
    program: Program,
    output: BufReader<ChildStdout>,
    /// The line that follows each answer.
    end: String,
}

impl Session {
    pub fn open(shell: &mut Command) -> Result<Self> {
        let mut program = Program::start(shell, Stdio::piped(), Stdio::piped())?;
        Ok(Self { output: program.output()?, program, end: crate::api::secrets::generate() })
    }

    pub fn copy(&mut self, sql: &str, to: &mut dyn Write) -> Result<()> {
        let mut input = self.program.child.stdin.as_ref().context("the session is closed")?;
        let is_sent = input.write_all(format!("{sql};\nselect '{}';\n", self.end).as_bytes()).is_ok();
        let mut line = Vec::new();
        while is_sent && self.output.read_until(b'\n', &mut line)? > 0 {
            if line.trim_ascii_end() == self.end.as_bytes() {
                return Ok(());
            }
            to.write_all(&line)?;
            line.clear();
        }
        self.program.finish()?;
        bail!("the connection to the database has ended")
    }

    pub fn run(&mut self, sql: &str) -> Result<String> {
        let mut answer = Vec::new();
        self.copy(sql, &mut answer)?;
        Ok(String::from_utf8(answer)?.trim_end().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_quotes_no_row() {
        let errors = "psql:<stdin>:9: ERROR:  23505: duplicate key\nDETAIL:  Key (error)=(s3cret) exists.\n\
                      CONTEXT:  COPY error_log, line 1\nINSERT INTO `ERRORS` VALUES ('s3cret')\n";
        assert_eq!(complaint(errors).unwrap().to_string(), "psql:<stdin>:9: ERROR:  23505: duplicate key");
    }
}
