use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::Setup;
use crate::{Budget, ErrorKind, Limit, Lookup, Query};

/// Runs `test` on a stack far too small for it.
fn on_small_stack(test: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, test).unwrap().join().unwrap();
    });
}

fn kind_under(budget: Budget<'_>, template: &str) -> ErrorKind {
    Setup { budget, ..Setup::new(template) }.error().kind
}

#[test]
fn endless_calls_end_at_the_depth_limit_with_a_short_chain() {
    on_small_stack(|| {
        for template in [
            r#"{{ define "x" }}{{ template "x" }}{{ end }}{{ template "x" }}"#,
            r#"{{ $text := "{{ tpl . . }}" }}{{ tpl $text $text }}"#,
        ] {
            let error = Setup::new(template).error();
            assert_eq!(error.kind, ErrorKind::Limit(Limit::Depth));
            assert_eq!(error.sites.len(), 33);
            assert!(error.sites[32].column > 25, "the outermost call is kept");
        }
    });
}

#[test]
fn one_name_is_included_1001_deep_and_no_deeper() {
    let nested = |depth: usize| {
        let helper = format!(
            r#"{{{{ if lt (len .) {depth} }}}}{{{{ include "x" (print . "-") }}}}{{{{ else }}}}done{{{{ end }}}}"#
        );
        Setup::new(&format!(r#"{{{{ define "x" }}}}{helper}{{{{ end }}}}{{{{ include "x" "-" }}}}"#))
    };
    assert_eq!(nested(1001).text(), "done");
    assert!(nested(1002).error().message.contains("more than 1001 deep"));
}

#[test]
fn nesting_in_a_template_is_limited_but_a_chain_of_else_if_is_not() {
    on_small_stack(|| {
        let parens = |depth| format!("{{{{ {}1{} }}}}", "(".repeat(depth), ")".repeat(depth));
        let blocks = |depth| format!("{}1{}", "{{ with 1 }}".repeat(depth), "{{ end }}".repeat(depth));
        for nested in [parens, blocks] {
            assert_eq!(Setup::new(&nested(1000)).text(), "1");
            assert_eq!(Setup::new(&nested(100_000)).error().kind, ErrorKind::Limit(Limit::Nesting));
        }
        let chain =
            format!("{{{{ if 0 }}}}{}{{{{ else }}}}last{{{{ end }}}}", "{{ else if 0 }}".repeat(5000));
        assert_eq!(Setup::new(&chain).text(), "last");
    });
}

#[test]
fn the_stack_counts_against_the_budget() {
    let call = format!("{}include (print (len .)) .{}", "(".repeat(900), ")".repeat(900));
    let template = format!(r#"{{{{ define "1" }}}}{{{{ {call} }}}}{{{{ end }}}}{{{{ include "1" "-" }}}}"#);
    let budget = Budget { render_bytes: 32 << 20, ..Budget::default() };
    assert_eq!(kind_under(budget, &template), ErrorKind::Limit(Limit::RenderBytes));
}

#[test]
fn a_map_that_holds_itself_cannot_be_printed() {
    on_small_stack(|| {
        let error = Setup::new(r#"{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ $d }}"#).error();
        assert_eq!(error.kind, ErrorKind::Limit(Limit::Nesting));
    });
}

#[test]
fn sizes_are_limited() {
    let budget = Budget { string_bytes: 1000, list_items: 100, render_bytes: 1 << 20, ..Budget::default() };
    for (template, limit) in [
        ("{{ $s := \"x\" }}{{ range 20 }}{{ $s = print $s $s }}{{ end }}", Limit::StringBytes),
        ("{{ $_ := printf \"%2000d\" 1 }}", Limit::StringBytes),
        ("{{ range 2000 }}x{{ end }}", Limit::StringBytes),
        ("{{ $l := list }}{{ range 200 }}{{ $l = append $l 1 }}{{ end }}", Limit::ListItems),
        ("{{ $l := list }}{{ range 100000 }}{{ $l = list $l }}{{ end }}", Limit::RenderBytes),
        ("{{ range 100000 }}{{ $_ := dict }}{{ end }}", Limit::RenderBytes),
    ] {
        assert_eq!(kind_under(budget, template), ErrorKind::Limit(limit), "{template}");
    }
}

#[test]
fn parsing_is_within_the_budget() {
    let budget = Budget { render_bytes: 1 << 20, steps: 100_000, ..Budget::default() };
    let unreached = |text: String| format!("{{{{ if 0 }}}}{text}{{{{ end }}}}");
    let large = unreached(format!("{{{{ print {} }}}}", "1 ".repeat(20_000)));
    assert_eq!(kind_under(budget, &large), ErrorKind::Limit(Limit::RenderBytes));
    let slow = unreached("{{ $x := $ }}".repeat(2000));
    assert_eq!(kind_under(budget, &slow), ErrorKind::Limit(Limit::Steps));
}

#[test]
fn an_endless_loop_ends_at_the_steps_or_the_deadline() {
    let endless = "{{ range 9000000000000 }}{{ end }}";
    assert_eq!(
        kind_under(Budget { steps: 10_000, ..Budget::default() }, endless),
        ErrorKind::Limit(Limit::Steps)
    );
    let past = Budget { deadline: Some(Instant::now()), ..Budget::default() };
    assert_eq!(kind_under(past, endless), ErrorKind::Limit(Limit::Time));
}

#[test]
fn cancelling_stops_a_running_loop() {
    static CANCELLED: AtomicBool = AtomicBool::new(false);
    struct Canceller;
    impl Lookup for Canceller {
        fn lookup(&self, _: &Query) -> Result<Option<chartproof_gocompat::Data>, String> {
            CANCELLED.store(true, Ordering::Relaxed);
            Ok(None)
        }
    }
    let mut setup = Setup::new(r#"{{ lookup "v1" "Pod" "" "" }}{{ range 9000000000000 }}{{ end }}"#);
    setup.world.lookup = Some(Box::new(Canceller));
    setup.budget.cancelled = Some(&CANCELLED);
    assert_eq!(setup.error().kind, ErrorKind::Cancelled);
}
