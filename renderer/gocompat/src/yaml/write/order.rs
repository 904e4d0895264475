//! go-yaml's order of keys, in which `a2` comes before `a10` and letters come after all else.

use crate::utf8;

/// Sorts by `is_before`. The standard sorts may panic on this order, which is not transitive.
pub(super) fn sort<T: Copy>(entries: &mut [T], is_before: &impl Fn(&T, &T) -> bool) {
    if entries.len() <= 24 {
        for unsorted in 1..entries.len() {
            let mut index = unsorted;
            while index > 0 && is_before(&entries[index], &entries[index - 1]) {
                entries.swap(index, index - 1);
                index -= 1;
            }
        }
        return;
    }
    let mut right = entries.len() / 2;
    sort(&mut entries[..right], is_before);
    sort(&mut entries[right..], is_before);
    if !is_before(&entries[right], &entries[right - 1]) {
        return;
    }
    let first_half = entries[..right].to_vec();
    let mut filled = 0;
    for left in first_half {
        while right < entries.len() && is_before(&entries[right], &left) {
            entries[filled] = entries[right];
            (filled, right) = (filled + 1, right + 1);
        }
        entries[filled] = left;
        filled += 1;
    }
}

/// With `letters_end_numbers`, as in go-yaml v3, a letter comes first where it follows a digit.
pub(super) fn is_before(left: &[u8], right: &[u8], letters_end_numbers: bool) -> bool {
    let Some(mut split) = left.iter().zip(right).position(|(left, right)| left != right) else {
        return left.len() < right.len();
    };
    if left[split].is_ascii_alphabetic() && right[split].is_ascii_alphabetic() {
        return left[split] < right[split];
    }
    while split > 0 && left[split] & 0xC0 == 0x80 && !left[split - 1].is_ascii() {
        split -= 1;
    }
    let (shared, left, right) = (&left[..split], &left[split..], &right[split..]);
    let (left_first, right_first) = (utf8::decode(left).0, utf8::decode(right).0);
    match (utf8::is_letter(left_first), utf8::is_letter(right_first)) {
        (true, true) => left_first < right_first,
        (false, false) => {
            // A zero counts for more where it goes on a number that has begun.
            let shared_digits = &shared[utf8::trim_right_by(shared, utf8::is_digit).len()..];
            let has_begun =
                (left_first == '0' || right_first == '0') && shared_digits.iter().any(|&digit| digit != b'0');
            (leading_number(left, has_begun), left_first) < (leading_number(right, has_begun), right_first)
        }
        (left_is_letter, _) => {
            left_is_letter == (letters_end_numbers && utf8::is_digit(utf8::decode_last(shared).0))
        }
    }
}

/// The value and the length of the digits at the front of `text`.
fn leading_number(text: &[u8], has_begun: bool) -> (i64, usize) {
    let digits =
        utf8::runes(text).map(|(character, _)| character).take_while(|&character| utf8::is_digit(character));
    digits.fold((has_begun.into(), 0), |(number, length): (i64, usize), digit| {
        (number.wrapping_mul(10).wrapping_add(digit as i64 - '0' as i64), length + 1)
    })
}
