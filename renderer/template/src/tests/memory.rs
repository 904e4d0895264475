//! Loops that would take quadratic memory if each turn's result were a copy.

use super::Setup;
use crate::Budget;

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
