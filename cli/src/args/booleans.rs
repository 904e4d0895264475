//! Go's spelling of switches: callers of `helm` write `--debug=false` and `--plain-http=true`.

use std::ffi::OsString;

use clap::{ArgAction, Command};

/// Rewrites `--switch=true` to `--switch`, and drops `--switch=false` with every earlier `--switch`.
pub fn normalize(words: Vec<OsString>, command: &Command) -> Vec<OsString> {
    let mut kept: Vec<OsString> = Vec::with_capacity(words.len());
    let mut words = words.into_iter();
    for word in words.by_ref() {
        let is_last_flag = word == "--";
        match word.to_str().and_then(switch_with_value).filter(|(flag, _)| is_switch(command, &flag[2..])) {
            Some((flag, true)) => kept.push(flag.into()),
            Some((flag, false)) => kept.retain(|earlier| earlier != flag),
            None => kept.push(word),
        }
        if is_last_flag {
            break;
        }
    }
    kept.extend(words);
    kept
}

fn switch_with_value(word: &str) -> Option<(&str, bool)> {
    let (flag, value) = word.split_once('=').filter(|(flag, _)| flag.starts_with("--"))?;
    Some((flag, parse(value)?))
}

/// A boolean as Go reads one.
pub fn parse(value: &str) -> Option<bool> {
    match value {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn is_switch(command: &Command, long: &str) -> bool {
    let mut switches = command.get_arguments().filter(|arg| matches!(arg.get_action(), ArgAction::SetTrue));
    switches.any(|arg| {
        arg.get_long() == Some(long) || arg.get_all_aliases().is_some_and(|all| all.contains(&long))
    }) || command.get_subcommands().any(|command| is_switch(command, long))
}
