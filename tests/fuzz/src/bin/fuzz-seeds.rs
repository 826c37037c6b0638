//! `fuzz-seeds TARGET FOLDER` writes the inputs that fuzzing starts from.

use std::path::Path;
use std::{env, fs, io};

use plan_core::Digest;

fn main() -> io::Result<()> {
    let words: Vec<String> = env::args().skip(1).collect();
    let [name, folder] = &words[..] else {
        return Err(io::Error::other("give a target and a folder"));
    };
    let seeds = (plan_fuzz::target(name).seeds)();
    fs::create_dir_all(folder)?;
    seeds
        .iter()
        .try_for_each(|seed| fs::write(Path::new(folder).join(Digest::of(seed).short()), seed))
}
