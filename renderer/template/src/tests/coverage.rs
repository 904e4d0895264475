use super::{Setup, map, text_of};
use crate::BranchKind::{Else, ElseIf, ElseWith, If, ImplicitElse, Range, With};
use crate::{Cache, Coverage, render_covered};

const TEMPLATE: &str = "one

{{ if .Values.a }}
a
{{ else if .Values.b }}
  {{- if 0 }}never{{ end }}
{{ else }}
neither
{{ end }}
{{/* comment */}}
{{ with .Values.a }}{{ else with 0 }}{{ end }}
{{ range 3 }}
{{ include \"used\" . }}{{ tpl \"{{ if 1 }}x{{ end }}\" . }}
{{ end }}
{{ range list }}{{ else
}}{{ end }}";

const HELPERS: &str = "# stray\n{{ define \"used\" }}\nx{{ end }}\n{{ define \"unused\" }}\ny\n{{ end }}";

fn setup(key: &str) -> Setup<'static> {
    let files = [("a", TEMPLATE), ("_h", HELPERS), ("_plain", "text")];
    Setup { values: map([(key, true.into())]), ..Setup::of_files(&files) }
}

fn lines(coverage: &Coverage, name: &str) -> Vec<(u32, u64)> {
    let file = coverage.files().find(|file| *file.path == format!("c/templates/{name}")).unwrap();
    file.lines().iter().map(|line| (line.line, line.count)).collect()
}

#[test]
fn lines_and_branches_are_counted_and_summed() {
    let (first, cache) = (setup("a"), Cache::new(1 << 20));
    let mut sum = Coverage::empty(&first.chart, first.flavor, &first.budget, &cache);
    assert_eq!(lines(&sum, "_h"), [(3, 0), (5, 0)]);
    for setup in [first, setup("a"), setup("b")] {
        let (output, coverage) = render_covered(&setup.job(), &Cache::new(0));
        assert_eq!(text_of(output), setup.text());
        sum.add(&coverage);
    }
    assert_eq!(lines(&sum, "_h"), [(3, 9), (5, 0)]);
    assert_eq!(lines(&sum, "_plain"), [(1, 0)]);
    let expected = [(1, 3), (3, 3), (4, 2), (5, 1), (6, 1), (8, 0), (11, 3), (12, 3), (13, 9), (15, 3)];
    assert_eq!(lines(&sum, "a"), expected);
    let branches = sum.files().flat_map(|file| file.branches());
    assert_eq!(
        branches.map(|branch| (branch.block, branch.line, branch.kind, branch.count)).collect::<Vec<_>>(),
        [
            (0, 3, If, 2),
            (0, 5, ElseIf, 1),
            (0, 7, Else, 0),
            (1, 6, If, 0),
            (1, 6, ImplicitElse, 1),
            (2, 11, With, 2),
            (2, 11, ElseWith, 0),
            (2, 11, ImplicitElse, 1),
            (3, 12, Range, 3),
            (3, 12, ImplicitElse, 0),
            (4, 15, Range, 0),
            (4, 15, Else, 3),
        ]
    );
}

#[test]
fn a_failed_render_counts_up_to_its_error() {
    let covered = |files: &[(&str, &str)]| {
        let (output, coverage) = render_covered(&Setup::of_files(files).job(), &Cache::new(0));
        assert!(output.is_err());
        coverage
    };
    let failed = covered(&[("a", "{{ range 2 }}\n{{ fail \"no\" }}\nx{{ end }}")]);
    assert_eq!(lines(&failed, "a"), [(1, 1), (2, 1), (3, 0)]);
    assert_eq!(failed.files().next().unwrap().branches()[0].count, 1);
    let unparsed = covered(&[("a", "x"), ("b", "{{")]);
    assert_eq!((unparsed.files().len(), lines(&unparsed, "a")), (1, vec![(1, 0)]));
}

#[test]
fn a_partial_that_is_included_by_its_path_counts_whole() {
    let setup = Setup::of_files(&[("a", "{{ include \"c/templates/_h\" . }}"), ("_h", HELPERS)]);
    assert_eq!(lines(&render_covered(&setup.job(), &Cache::new(0)).1, "_h"), [(1, 1), (3, 0), (5, 0)]);
}
