//! Floats as go-yaml spells them.

/// The shortest digits that give the number back, with an exponent from 1e+06 on.
pub(super) fn general(number: f64) -> String {
    let mut digits = Vec::new();
    crate::strconv::format_float(&mut digits, number, b'g', None);
    String::from_utf8_lossy(&digits).into_owned()
}
