//! The layout of a command's help: its examples, then the flags that most runs need, then the rest.

use clap::Command;

const LAYOUT: &str = "{about}\n\n{usage-heading} {usage}{after-help}\n\n{all-args}";

/// The shared flags that are listed with a command's own, and not under their heading further down.
const FIRST: &[(&str, &[&str])] = &[
    ("render", &["values", "set", "version", "cluster"]),
    ("compare", &["values", "set", "cluster", "api-versions", "output", "fail-on"]),
    ("validate", &["values", "set", "cluster", "with-crds", "output", "fail-on"]),
    ("diff", &["values", "set", "cluster", "output", "fail-on"]),
    ("sweep", &["values", "set", "output", "fail-on"]),
    ("drift", &["values", "set", "output", "fail-on"]),
    ("test", &["only", "coverage", "output", "fail-on"]),
];

pub fn arrange(command: Command) -> Command {
    let row = FIRST.iter().find(|(name, _)| *name == command.get_name());
    let first = row.map_or(&[][..], |(_, flags)| flags);
    // Without a width, clap keeps each flag on one line.
    command.help_template(LAYOUT).term_width(0).mut_args(|flag| {
        match first.iter().position(|long| flag.get_long() == Some(long)) {
            Some(place) => flag.help_heading(None).display_order(100 + place),
            None => flag,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::FIRST;
    use crate::commands::describe;

    #[test]
    fn examples_and_the_main_flags_open_the_help() {
        let mut whole = describe(None);
        whole.build();
        for (name, flags) in FIRST {
            let help = whole.find_subcommand_mut(name).unwrap().render_help().to_string();
            let (head, rest) = help.split_once("\nOptions:\n").unwrap();
            let options = rest.split("\n\n").next().unwrap();
            assert!(head.contains("\nExamples:\n"), "{help}");
            assert!(flags.iter().all(|flag| options.contains(&format!("--{flag}"))), "{help}");
        }
    }
}
