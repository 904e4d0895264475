//! What renders share, and what repeats between them.

use std::sync::Arc;

use super::{Setup, text_of};
use crate::{Cache, Entropy, ErrorKind, Flavor, Limit};

#[test]
fn the_cache_forgets_what_is_not_used_and_keeps_what_is() {
    let cache = Cache::new(100_000);
    let get = |key: &str| cache.get_or_make(key.as_bytes(), || Ok::<_, ()>(((), 1000))).unwrap();
    let hot = get("hot");
    let cold: Vec<_> = (0..1000)
        .map(|number| {
            assert!(Arc::ptr_eq(&get("hot"), &hot));
            Arc::downgrade(&get(&number.to_string()))
        })
        .collect();
    assert!((1..100).contains(&cold.iter().filter(|entry| entry.strong_count() > 0).count()));
}

#[test]
fn a_cached_template_is_checked_against_each_renders_settings() {
    let cache = Cache::new(1 << 20);
    let mut setup = Setup::new("{{ ((mustToYaml 1)) }}");
    assert_eq!(text_of(setup.render_with(&cache)), "1");
    setup.budget.nesting = 1;
    assert_eq!(setup.render_with(&cache).unwrap_err().kind, ErrorKind::Limit(Limit::Nesting));
    (setup.budget.nesting, setup.flavor) = (1000, &Flavor::HELM_3);
    assert_eq!(setup.render_with(&cache).unwrap_err().kind, ErrorKind::Syntax);
}

#[test]
fn one_renders_changes_do_not_reach_the_next() {
    let cache = Cache::new(1 << 20);
    let setup = Setup::new(r#"[{{ .Values.seen }}]{{ $_ := set .Values "seen" 1 }}[{{ .Values.seen }}]"#);
    for _ in 0..2 {
        assert_eq!(text_of(setup.render_with(&cache)), "[][1]");
    }
}

#[test]
fn seeded_values_hang_on_the_file_the_call_and_its_ordinal_alone() {
    let seeded = |seed, name, template| {
        Setup { entropy: Entropy::Seeded(seed), ..Setup::of_files(&[(name, template)]) }.text()
    };
    let twice = "{{ randAlpha 16 }}{{ randAlpha 16 }}";
    let first = seeded(1, "a", twice);
    assert_ne!(first[..16], first[16..]);
    assert_eq!(
        seeded(
            1,
            "a",
            "\n{{- $_ := randAlpha 5 }}{{ randAlpha 16 }}{{ uuidv4 | trunc 0 }}{{ randAlpha 16 }}"
        ),
        first
    );
    assert_ne!(seeded(2, "a", twice), first);
    assert_ne!(seeded(1, "b", twice), first);
    assert_ne!(Setup::new(twice).text(), Setup::new(twice).text());
}

#[test]
fn the_output_tells_whether_it_can_be_repeated() {
    for (template, expected) in [
        ("{{ getHostByName \"localhost\" }}", (false, false)),
        ("{{ now }}", (true, false)),
        ("{{ lookup \"v1\" \"Pod\" \"\" \"\" }}", (false, true)),
    ] {
        let output = Setup::new(template).render_with(&Cache::new(1 << 20)).unwrap();
        assert_eq!((output.effects.uses_entropy, output.effects.uses_lookup), expected, "{template}");
    }
}
