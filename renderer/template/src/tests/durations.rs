//! The functions of Helm 4.3, of which no binary can record a case. The results are those that Helm's source gives.

use super::*;

fn under(flavor: &'static Flavor, action: &str) -> Setup<'static> {
    Setup { flavor, ..Setup::new(&format!("{{{{ {action} }}}}")) }
}

#[test]
fn a_duration_is_a_text_or_a_number_of_seconds() {
    for (action, expected) in [
        ("durationSeconds \"1m30s\"", "90"),
        ("durationSeconds \" 2.5 \"", "2.5"),
        ("durationSeconds (mustToDuration \"1500ms\")", "1.5"),
        ("durationMilliseconds 1.5", "1500"),
        ("durationMicroseconds 2", "2000000"),
        ("durationNanoseconds (int64 2)", "2000000000"),
        ("durationMinutes \"90s\"", "1.5"),
        ("durationHours \"90m\"", "1.5"),
        ("durationDays 86400", "1"),
        ("durationWeeks \"252h\"", "1.5"),
        ("durationRoundTo 93 60", "2m0s"),
        ("durationTruncateTo \"93s\" \"1m\"", "1m0s"),
        ("durationTruncateTo -93 60", "-1m0s"),
        ("(mustToDuration 90).Minutes", "1.5"),
        ("typeOf (durationMilliseconds 1)", "int64"),
    ] {
        assert_eq!(under(&Flavor::HELM_4_3, action).text(), expected, "{action}");
    }
}

#[test]
fn what_is_no_duration_counts_as_zero_unless_it_must_be_one() {
    for operand in
        ["\"soon\"", "\" \"", "nil", ".Values.absent", "true", "(list 1)", "9223372037", "1e10", "\"NaN\""]
    {
        assert_eq!(under(&Flavor::HELM_4_3, &format!("durationSeconds {operand}")).text(), "0", "{operand}");
        assert_eq!(
            under(&Flavor::HELM_4_3, &format!("durationRoundTo {operand} 60")).text(),
            "0s",
            "{operand}"
        );
        assert_eq!(
            under(&Flavor::HELM_4_3, &format!("durationRoundTo 93 {operand}")).text(),
            "1m33s",
            "{operand}"
        );
        let error = under(&Flavor::HELM_4_3, &format!("mustToDuration {operand}")).error();
        assert!(error.message.contains("duration") && !error.message.contains("soon"), "{}", error.message);
    }
    assert_eq!(under(&Flavor::HELM_4_3, "durationTruncateTo 93 -1").text(), "1m33s");
}

#[test]
fn an_earlier_helm_refuses_them_also_after_a_later_one_has_parsed_the_file() {
    let cache = Cache::new(1 << 20);
    assert_eq!(text_of(under(&Flavor::HELM_4_3, "durationDays 0").render_with(&cache)), "0");
    for flavor in [&Flavor::HELM_3, &Flavor::HELM_4, &Flavor::HELM_4_2_4] {
        let Err(error) = under(flavor, "durationDays 0").render_with(&cache) else { panic!("it rendered") };
        assert!(error.message.contains("\"durationDays\" not defined"), "{}", error.message);
    }
}
