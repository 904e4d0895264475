//! A CronJob's schedule and time zone.

use chartproof_gocompat::time::{Zone, parse_duration};

use crate::field::{Field, quoted};

const SHORTHANDS: [&str; 7] =
    ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// A column's name, its least and greatest number, and the words for its numbers.
type Column = (&'static str, usize, usize, &'static [&'static str]);

const COLUMNS: [Column; 5] = [
    ("minute", 0, 59, &[]),
    ("hour", 0, 23, &[]),
    ("day of the month", 1, 31, &[]),
    ("month", 1, 12, MONTHS),
    ("day of the week", 0, 6, DAYS),
];

pub fn check(schedule: Field) {
    let mut text = schedule.text();
    if schedule.since(22) && (text.starts_with("TZ=") || text.starts_with("CRON_TZ=")) {
        schedule.refuse_if(schedule.since(29), "a time zone belongs in timeZone, not in the schedule");
        text = text.split_once(' ').map_or("", |(_, rest)| rest.trim());
    }
    if text.starts_with('@') {
        let is_interval =
            text.strip_prefix("@every ").is_some_and(|it| parse_duration(it.as_bytes()).is_some());
        if !is_interval && !SHORTHANDS.contains(&text) {
            schedule.refuse(format!("{} is not a shorthand such as @daily or @every 2h", quoted(text)));
        }
        return;
    }
    let words: Vec<&str> = text.split_whitespace().collect();
    if words.len() != COLUMNS.len() {
        return schedule.refuse(format!("a schedule has 5 columns, and this has {}", words.len()));
    }
    for (word, column @ (name, least, most, _)) in words.into_iter().zip(COLUMNS) {
        if !word.split(',').all(|range| range.is_empty() || is_range(range, column)) {
            schedule.refuse(format!("{} is no {name}, which goes from {least} to {most}", quoted(word)));
        }
    }
}

fn is_range(text: &str, (_, least, most, words): Column) -> bool {
    let (range, step) = text.split_once('/').unwrap_or((text, "1"));
    let number = |text: &str| {
        let named = words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|at| at + least);
        named.or_else(|| text.parse().ok()).filter(|number| (least..=most).contains(number))
    };
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let is_span = matches!((number(first), number(last)), (Some(first), Some(last)) if first <= last);
    (is_span || matches!(first, "*" | "?")) && step.parse::<u64>().is_ok_and(|step| step > 0)
}

pub fn time_zone(zone: Field) {
    let name = zone.text();
    let is_part = |part: &str| {
        let allowed = part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_+".contains(&byte));
        allowed && (1..=14).contains(&part.len()) && !part.starts_with(['-', '.'])
    };
    // The server has every zone. Some systems have none, and some leave out the old names.
    let is_unknown = || Zone::load(name).is_none() && Zone::load("Asia/Calcutta").is_some();
    if !name.split('/').all(is_part) || name.eq_ignore_ascii_case("local") || is_unknown() {
        zone.refuse(format!("{} is not the name of a time zone, such as Europe/Paris", quoted(name)));
    }
}
