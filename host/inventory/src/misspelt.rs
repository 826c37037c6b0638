//! Tells a misspelt connection variable, which would send a run to another machine or user, from
//! data that only looks like one.

use plan_core::{Result, Value};
use plan_data::scalars;
use strsim::osa_distance;

use crate::keys;
use crate::vars::Vars;

/// Words that are one slip from a word of a connection variable, and are meant.
const OTHER_WORDS: [&str; 9] =
    ["collection", "docs", "dport", "kex", "lport", "pkey", "rport", "sport", "sshkey"];

/// Names that people guess, each with the real one.
const GUESSES: [(&str, &str); 15] = [
    ("ansible_become_username", "ansible_become_user"),
    ("ansible_key_file", "ansible_private_key_file"),
    ("ansible_pass", "ansible_password"),
    ("ansible_private_key_path", "ansible_private_key_file"),
    ("ansible_ssh_hostname", "ansible_ssh_host"),
    ("ansible_ssh_key", "ansible_ssh_private_key_file"),
    ("ansible_ssh_key_file", "ansible_ssh_private_key_file"),
    ("ansible_ssh_private_key_path", "ansible_ssh_private_key_file"),
    ("ansible_ssh_username", "ansible_ssh_user"),
    ("ansible_username", "ansible_user"),
    ("ssh_host", "ssh_hostname"),
    ("ssh_key_file", "ssh_key"),
    ("ssh_keyfile", "ssh_key"),
    ("ssh_username", "ssh_user"),
    ("_sudo_pass", "_sudo_password"),
];

pub fn check(vars: &Vars) -> Result<()> {
    for (key, setting) in vars {
        // Beside the real one it is no attempt to set that.
        if let Some(meant) = meant(key, &setting.value).filter(|meant| !vars.contains_key(*meant)) {
            let error = setting.place.diagnostic(format!("`{key}` is not a connection variable"));
            return Err(error.hint(format!("did you mean `{meant}`? If it is data, rename it")));
        }
    }
    Ok(())
}

fn meant(key: &str, value: &Value) -> Option<&'static str> {
    let is_single = match value {
        Value::List(_) => false,
        Value::Map(map) => map.get(plan_core::SECRET).is_some(),
        _ => true,
    };
    if !is_single || !may_be_meant(key) || keys::is_known(key) {
        return None;
    }
    if let Some((_, real)) = GUESSES.iter().find(|(guess, _)| *guess == key) {
        return Some(real);
    }
    let typed = key.to_ascii_lowercase().replace(['-', '.', ' '], "_");
    let is_meant = |real: &&'static str| {
        let is_ansibles = real.starts_with("ansible_");
        match typed.strip_prefix(real) {
            // `ssh_users` and `ssh_port2`.
            Some("s") => is_ansibles && scalars::as_template(value).is_none(),
            Some(rest) if rest.starts_with(|c: char| c.is_ascii_digit()) => false,
            // `SSH_PORT` is a name for an environment, and `sudo_user` one of many roles.
            _ if !is_ansibles && key == key.to_ascii_uppercase() => false,
            _ if real.starts_with('_') != typed.starts_with('_') => false,
            _ => is_slip(&typed, real),
        }
    };
    keys::known().filter(is_meant).min_by_key(|real| osa_distance(&typed, real))
}

/// Quick, since every variable of every host comes here.
fn may_be_meant(key: &str) -> bool {
    let start = &key.as_bytes()[..key.len().min(4)];
    let has = |letters: &[u8]| {
        start.iter().filter(|byte| letters.contains(&byte.to_ascii_lowercase())).count()
    };
    key.len() < 64
        && (key.starts_with('_')
            || has(b"ansi") >= 3
            || has(b"sh_") >= 3
            || key.starts_with("win")
            || key.starts_with("plan"))
}

/// Other separators, one word mistyped, or for Ansible's long names two.
fn is_slip(typed: &str, real: &str) -> bool {
    if typed.len().abs_diff(real.len()) > 4 {
        return false;
    }
    let letters = |name: &str| name.replace('_', "");
    if letters(typed) == letters(real) {
        return !OTHER_WORDS.contains(&typed);
    }
    let (typed, real): (Vec<&str>, Vec<&str>) =
        (typed.split('_').collect(), real.split('_').collect());
    let is_ansibles = real[0] == "ansible";
    let wrong: Vec<_> = typed.iter().zip(&real).filter(|(typed, real)| typed != real).collect();
    let is_near = |&(typed, real): &(&&str, &&str)| match *real {
        _ if OTHER_WORDS.contains(typed) => false,
        // `ssl` and `sshd` are other words, and `shh` is not.
        short @ ("ssh" | "su" | "win") => {
            osa_distance(typed, short) == 1
                && (typed.len() >= short.len() || is_ansibles)
                && typed.chars().all(|c| short.contains(c))
        }
        word => osa_distance(typed, word) <= if word.len() < 6 { 1 } else { 2 },
    };
    typed.len() == real.len()
        && wrong.len() <= if is_ansibles { 2 } else { 1 }
        && wrong.iter().all(is_near)
}
