//! Numbers and equality as JSON Schema sees them, where `1` is `1.0`.

use std::cmp::Ordering;

use chartproof_gocompat::{Data, json};
use foldhash::HashSet;

pub(crate) fn number(value: &Data) -> Option<f64> {
    match *value {
        Data::Int(number) => Some(number as f64),
        Data::Float(number) => Some(number),
        _ => None,
    }
}

/// None unless both are numbers.
pub(super) fn compare(a: &Data, b: &Data) -> Option<Ordering> {
    match (a, b) {
        (Data::Int(a), Data::Int(b)) => Some(a.cmp(b)),
        _ => number(a)?.partial_cmp(&number(b)?),
    }
}

pub(super) fn equal(a: &Data, b: &Data) -> bool {
    match (a, b) {
        (Data::List(a), Data::List(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equal(a, b))
        }
        (Data::Map(a), Data::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && equal(a.1, b.1))
        }
        _ => compare(a, b).map_or_else(|| a == b, Ordering::is_eq),
    }
}

pub(super) fn all_differ(items: &[Data]) -> bool {
    if items.len() <= 16 {
        return (0..items.len()).all(|at| !items[..at].iter().any(|earlier| equal(earlier, &items[at])));
    }
    items.iter().map(json::write).collect::<HashSet<_>>().len() == items.len()
}

/// Helm divides the decimals that the numbers print as, so 0.3 is a multiple of 0.1. None unless both are
/// numbers.
pub(super) fn is_multiple(value: &Data, unit: &Data) -> Option<bool> {
    let ((digits, power), (unit_digits, unit_power)) = (decimal(value)?, decimal(unit)?);
    let remainder = digits.checked_rem(unit_digits)?;
    if power >= unit_power {
        return Some((unit_power..power).fold(remainder, |rest, _| rest * 10 % unit_digits) == 0);
    }
    let divisor = 10_u128.checked_pow(power.abs_diff(unit_power)).and_then(|it| it.checked_mul(unit_digits));
    Some(divisor.map_or(digits, |divisor| digits % divisor) == 0)
}

/// A number's size, as digits times a power of ten.
fn decimal(value: &Data) -> Option<(u128, i32)> {
    if let Data::Int(number) = value {
        return Some((number.unsigned_abs().into(), 0));
    }
    let text = format!("{:e}", number(value)?.abs());
    let (digits, power) = text.split_once('e')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    Some(([whole, fraction].concat().parse().ok()?, power.parse::<i32>().ok()? - fraction.len() as i32))
}
