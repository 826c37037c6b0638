//! Compilers run outside the sandbox, so what they put in a deploy is held to the project's edge here.

use std::path::PathBuf;

use plan_core::Result;
use plan_sandbox::{Project, Refusal};

/// Refuses what the deploy may not read as it runs. A missing file is left to the compiler.
pub fn confine(project: &Project, files: &[PathBuf]) -> Result<()> {
    check(project, files, |refusal| {
        matches!(refusal, Refusal::Outside | Refusal::Protected | Refusal::Withheld)
    })
}

/// For a language whose manifest may name packages outside the project.
pub fn refuse_secrets(project: &Project, files: &[PathBuf]) -> Result<()> {
    check(project, files, |refusal| matches!(refusal, Refusal::Protected | Refusal::Withheld))
}

fn check(project: &Project, files: &[PathBuf], counts: fn(&Refusal) -> bool) -> Result<()> {
    for file in files {
        // A compiler follows a link before the `..` after it, as the system does.
        let real = project.root().join(file).canonicalize().unwrap_or_else(|_| file.clone());
        if let Some(refusal) = project.resolve(&real).err().filter(counts) {
            return Err(refusal.explain(real.strip_prefix(project.root()).unwrap_or(file)));
        }
    }
    Ok(())
}

/// The files that the first rule of a makefile depends on, as clang and cargo write it.
pub fn prerequisites(makefile: &str) -> Vec<PathBuf> {
    let joined = makefile.replace("\\\n", " ").replace("\\ ", "\0");
    let rule = joined.lines().next().and_then(|rule| rule.split_once(": "));
    let words = rule.map_or("", |(_, files)| files).split(' ').filter(|word| !word.is_empty());
    let unescape = |word: &str| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$");
    words.map(|word| unescape(word).into()).collect()
}

#[test]
fn a_rule_may_span_lines_and_escape_its_names() {
    let files =
        prerequisites("my\\ deploy.o: my\\ deploy.c \\\n  \\#1.h $$2.h\nother.o: other.c\n");
    assert_eq!(files, ["my deploy.c", "#1.h", "$2.h"].map(PathBuf::from));
    assert!(prerequisites("").is_empty());
}
