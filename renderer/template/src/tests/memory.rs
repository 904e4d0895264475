//! Loops that would take quadratic memory if each turn's result were a copy, and renders that share memory.

use std::time::{Duration, Instant};

use chartproof_gocompat::Data;

use super::Setup;
use crate::{Budget, ErrorKind, Limit, Lookup, Query};

fn text_in_16_mib(template: &str) -> String {
    Setup { budget: Budget { render_bytes: 16 << 20, ..Budget::default() }, ..Setup::new(template) }.text()
}

#[test]
fn strings_grow_in_place_at_either_end_and_earlier_ones_stay() {
    let text = text_in_16_mib(
        r#"{{ $up := "" }}{{ $down := "" }}{{ $kept := "" }}
        {{- range 3000 }}
          {{- $up = printf "%s%020d" $up . }}{{ $down = printf "%020d%s" . $down }}
          {{- if eq . 1999 }}{{ $kept = $up }}{{ end }}
        {{- end }}{{ $up }} {{ $down }} {{ print $kept "!" }}"#,
    );
    let numbers: Vec<String> = (0..3000).map(|number| format!("{number:020}")).collect();
    let backwards: String = numbers.iter().rev().map(String::as_str).collect();
    assert!(text == format!("{} {backwards} {}!", numbers.concat(), numbers[..2000].concat()));
}

#[test]
fn lists_grow_in_place_and_two_results_of_one_list_stay_apart() {
    let text = text_in_16_mib(
        r#"{{ $up := list }}{{ $down := list }}
        {{- range 20000 }}{{ $up = append $up . }}{{ $down = prepend $down . }}{{ end }}
        {{- $a := append $up "a" }}{{ $b := append $up "b" }}
        {{- len $up }} {{ index $up 12345 }} {{ index $down 0 }} {{ index $a 20000 }} {{ index $b 20000 }}"#,
    );
    assert_eq!(text, "20000 12345 19999 a b");
}

#[test]
fn a_dict_that_is_merged_into_a_new_one_at_each_turn_is_not_copied() {
    let text = text_in_16_mib(
        r#"{{ $all := dict }}{{ $kept := dict }}
        {{- range 3000 }}
          {{- $all = merge (dict (print "k" .) .) $all }}{{ if eq . 1999 }}{{ $kept = $all }}{{ end }}
        {{- end }}{{ len $all }} {{ $all.k2500 }} {{ len $kept }} {{ $kept.k1999 }} {{ hasKey $kept "k2000" }}"#,
    );
    assert_eq!(text, "3000 2500 2000 1999 false");
}

/// While its render holds the lead, runs a small and a large render on another thread.
struct Neighbours;

const LARGE: &str = "{{ repeat 40000000 \"x\" | len }}";

fn within_48_mib(template: &str) -> Setup<'static> {
    Setup { budget: Budget { render_bytes: 48 << 20, ..Budget::default() }, ..Setup::new(template) }
}

impl Lookup for Neighbours {
    fn lookup(&self, _: &Query) -> Result<Option<Data>, String> {
        let neighbours = std::thread::spawn(|| {
            assert_eq!(within_48_mib("{{ repeat 1000 \"x\" | len }}").text(), "1000");
            let mut large = within_48_mib(LARGE);
            large.budget.deadline = Some(Instant::now() + Duration::from_millis(200));
            assert_eq!(large.error().kind, ErrorKind::Limit(Limit::Time));
        });
        neighbours.join().map(|()| None).map_err(|_| "a neighbour went wrong".to_owned())
    }
}

#[test]
fn a_large_render_waits_for_another_and_a_small_one_does_not() {
    let mut leader = within_48_mib(&format!("{LARGE}{{{{ $_ := lookup \"v1\" \"Pod\" \"\" \"\" }}}}"));
    leader.world.lookup = Some(Box::new(Neighbours));
    assert_eq!(leader.text(), "40000000");
    assert_eq!(within_48_mib(LARGE).text(), "40000000");
}
