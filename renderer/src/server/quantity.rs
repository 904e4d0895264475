//! Kubernetes' quantities, which the server rewrites: `1000m` as `1`, `0.5Gi` as `512Mi`.

/// The amount in units of 10^-`places`, rounded away from zero as the server rounds it.
pub(crate) fn amount(text: &str, places: i32) -> Option<i128> {
    let text = text.trim();
    let (sign, text) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let (number, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|it| *it == suffix).map(|at| at as i32);
    let (twos, tens) = if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (10 * (at + 1), 0)
    } else if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, 3 * (at - 3))
    } else {
        (0, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into())
    };
    let tens = tens + places - i32::from(i16::try_from(fraction.len()).ok()?);
    let (scaled, power) = (digits.checked_mul(1 << twos)?, 10u128.checked_pow(tens.unsigned_abs())?);
    let units = if tens < 0 { scaled.div_ceil(power) } else { scaled.checked_mul(power)? };
    Some(sign * i128::try_from(units).ok()?)
}
