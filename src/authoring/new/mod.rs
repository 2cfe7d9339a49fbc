//! `nitrox new`: a dataset from a sample of its messages, and a crate around it where there is none.

mod columns;
mod dataset;
mod example;
mod origin;
mod profile;
mod sample;
#[cfg(test)]
mod tests;
mod times;
mod yaml;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use nitrox_language::Arena;
use nitrox_model::Sources;

use self::dataset::Dataset;
use self::origin::Origin;
use self::sample::Sample;
use super::project::Project;
use super::schemas;
use crate::files;
use crate::terminal::print;

#[derive(clap::Args)]
pub(crate) struct New {
    /// The name of the dataset, and of its entity and its storage
    #[arg(value_parser = name)]
    name: String,
    /// A sample of its messages, as JSON lines, a JSON list or CSV, compressed or not. - is standard input
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// The folder or the git URL that a new crate gets Nitrox from [default: where this program came from]
    #[arg(long, value_name = "SOURCE")]
    nitrox: Option<String>,
    #[command(flatten)]
    reading: files::Options,
}

/// What the author says in place of a guess.
#[derive(Default, clap::Args)]
struct Choices {
    /// The column that says when each event happened
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// How times are written, such as "%d/%m/%Y %H:%M"
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// The columns that say whose each event is. Every query must name their values
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    tenant: Vec<String>,
    /// Let any query read every row
    #[arg(long, conflicts_with = "tenant")]
    no_tenant: bool,
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_name = columns::is_word(text) && !text.starts_with('_');
    is_name.then(|| text.to_owned()).ok_or("use letters, digits and `_`, and start with a letter")
}

impl New {
    pub(crate) fn run(self) -> Result<()> {
        let (name, project) = (&self.name, Project::here());
        let definitions = project.as_ref().map_or(Path::new(name).join("datasets"), |found| found.definitions.clone());
        let made = if project.is_some() { definitions.join(name) } else { name.into() };
        ensure!(!made.exists(), "{} is there already; choose another name, or remove it", made.display());

        let sample = Sample::read(&self.from, &self.reading, self.choices.time_format.as_deref())?;
        let dataset = Dataset::infer(name, &sample, &self.choices)?;
        let mut files: Vec<_> =
            yaml::files(&dataset).into_iter().map(|(path, text)| (definitions.join(name).join(path), text)).collect();
        if project.is_none() {
            let origin = self.nitrox.as_deref().map_or_else(Origin::of_this_program, Origin::named)?;
            files.extend(origin.crate_files(name).into_iter().map(|(path, text)| (made.join(path), text)));
        }
        write_checked(&files, &definitions).inspect_err(|_| drop(fs::remove_dir_all(&made)))?;
        let folder = definitions.with_file_name("schemas");
        if !folder.exists() {
            schemas::write(&folder)?;
        }

        let from = fs::canonicalize(&self.from).ok().filter(|_| project.is_none()).unwrap_or(self.from);
        let remarks: String = dataset.remarks.iter().map(|remark| format!("  {remark}\n")).collect();
        let enter = if project.is_none() { format!("  cd {name}\n") } else { String::new() };
        print(format!(
            "Wrote {}/: {} columns from {} messages.
{remarks}
Next:
{enter}  nitrox test
  nitrox dev --watch

And in another terminal, in the same folder:
  nitrox ingest {name} {}{}
  nitrox query --dataset {name} {}

The address that `dev` prints opens on a chart of that query.
",
            made.display(),
            dataset.columns.len(),
            sample.count,
            quoted(&from.to_string_lossy()),
            reading_flags(),
            quoted(&dataset.series().join(" ")),
        ))
    }
}

/// Fails if the definitions, with these among them, have a mistake, such as a name that is taken.
fn write_checked(files: &[(PathBuf, String)], definitions: &Path) -> Result<()> {
    for (path, text) in files {
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    nitrox_model::check(&Arena::default(), &Sources::read(definitions)?).context("nothing was written")?;
    Ok(())
}

/// Those of this command's flags that `ingest` needs too, to read the same file.
fn reading_flags() -> String {
    let known = <files::Options as clap::Args>::augment_args(clap::Command::new("files"));
    let mut arguments = env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let mut flags = String::new();
    while let Some(argument) = arguments.next() {
        let (flag, value) = argument.split_once('=').map_or((&*argument, None), |(flag, value)| (flag, Some(value)));
        if known.get_arguments().any(|own| own.get_long() == flag.strip_prefix("--")) {
            flags += &format!(" {flag} {}", value.map(str::to_owned).or_else(|| arguments.next()).unwrap_or_default());
        }
    }
    flags
}

/// As one word of a shell's command.
fn quoted(text: &str) -> String {
    if text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        text.to_owned()
    } else if text.contains(['"', '\\', '$', '`', '!']) {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        format!("\"{text}\"")
    }
}
