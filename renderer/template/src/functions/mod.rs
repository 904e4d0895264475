//! The function library, grouped as its manual groups it. [`crate::call`] tells how to write one.

pub mod builtins;
pub mod codecs;
pub mod crypto;
pub mod dates;
pub mod defaults;
pub mod dicts;
pub mod encoding;
pub mod helm;
pub mod lists;
pub mod math;
mod merge;
pub mod paths;
pub mod random;
pub mod regex;
pub mod semver;
pub mod strings;
pub mod types;
pub mod urls;

use crate::call::Native;

/// The function called `name`. The groups that charts use most come first.
pub fn lookup(name: &str) -> Option<Native> {
    builtins::lookup(name)
        .or_else(|| strings::lookup(name))
        .or_else(|| defaults::lookup(name))
        .or_else(|| dicts::lookup(name))
        .or_else(|| codecs::lookup(name))
        .or_else(|| lists::lookup(name))
        .or_else(|| types::lookup(name))
        .or_else(|| helm::lookup(name))
        .or_else(|| math::lookup(name))
        .or_else(|| encoding::lookup(name))
        .or_else(|| regex::lookup(name))
        .or_else(|| semver::lookup(name))
        .or_else(|| random::lookup(name))
        .or_else(|| crypto::lookup(name))
        .or_else(|| dates::lookup(name))
        .or_else(|| dates::duration::lookup(name))
        .or_else(|| paths::lookup(name))
        .or_else(|| urls::lookup(name))
}

/// Every name that [`lookup`] knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    let groups = [
        builtins::lookup::NAMES,
        strings::lookup::NAMES,
        defaults::lookup::NAMES,
        dicts::lookup::NAMES,
        codecs::lookup::NAMES,
        lists::lookup::NAMES,
        types::lookup::NAMES,
        helm::lookup::NAMES,
        math::lookup::NAMES,
        encoding::lookup::NAMES,
        regex::lookup::NAMES,
        semver::lookup::NAMES,
        random::lookup::NAMES,
        crypto::lookup::NAMES,
        dates::lookup::NAMES,
        dates::duration::lookup::NAMES,
        paths::lookup::NAMES,
        urls::lookup::NAMES,
    ];
    groups.into_iter().flatten().copied()
}
