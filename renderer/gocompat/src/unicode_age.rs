//! Helm's Go knows Unicode 15.0, and our crates' tables know 16.0.

/// The characters that 15.1 and 16.0 added, as ranges with both ends.
#[rustfmt::skip]
pub const ADDED: &[(u32, u32)] = &[
    (0x897, 0x897), (0x1B4E, 0x1B4F), (0x1B7F, 0x1B7F), (0x1C89, 0x1C8A), (0x2427, 0x2429),
    (0x2FFC, 0x2FFF), (0x31E4, 0x31E5), (0x31EF, 0x31EF), (0xA7CB, 0xA7CD), (0xA7DA, 0xA7DC),
    (0x105C0, 0x105F3), (0x10D40, 0x10D65), (0x10D69, 0x10D85), (0x10D8E, 0x10D8F), (0x10EC2, 0x10EC4),
    (0x10EFC, 0x10EFC), (0x11380, 0x11389), (0x1138B, 0x1138B), (0x1138E, 0x1138E), (0x11390, 0x113B5),
    (0x113B7, 0x113C0), (0x113C2, 0x113C2), (0x113C5, 0x113C5), (0x113C7, 0x113CA), (0x113CC, 0x113D5),
    (0x113D7, 0x113D8), (0x113E1, 0x113E2), (0x116D0, 0x116E3), (0x11BC0, 0x11BE1), (0x11BF0, 0x11BF9),
    (0x11F5A, 0x11F5A), (0x13460, 0x143FA), (0x16100, 0x16139), (0x16D40, 0x16D79), (0x18CFF, 0x18CFF),
    (0x1CC00, 0x1CCF9), (0x1CD00, 0x1CEB3), (0x1E5D0, 0x1E5FA), (0x1E5FF, 0x1E5FF), (0x1F8B2, 0x1F8BB),
    (0x1F8C0, 0x1F8C1), (0x1FA89, 0x1FA89), (0x1FA8F, 0x1FA8F), (0x1FABE, 0x1FABE), (0x1FAC6, 0x1FAC6),
    (0x1FADC, 0x1FADC), (0x1FADF, 0x1FADF), (0x1FAE9, 0x1FAE9), (0x1FBCB, 0x1FBEF), (0x2EBF0, 0x2EE5D),
];

/// Whether Go takes `rune` for unassigned, though our tables have it.
pub fn is_added(rune: char) -> bool {
    if u32::from(rune) < ADDED[0].0 {
        return false;
    }
    let next = ADDED.partition_point(|&(_, last)| last < u32::from(rune));
    ADDED.get(next).is_some_and(|&(first, _)| first <= u32::from(rune))
}

#[cfg(test)]
mod tests {
    use regex_syntax::hir::{Class, HirKind};

    #[test]
    fn the_ranges_are_all_that_our_tables_have_beyond_go() {
        assert_eq!(unicode_general_category::UNICODE_VERSION, (16, 0, 0));
        let added = regex_syntax::parse(r"[\p{Assigned}--\p{age=15.0}]").unwrap().into_kind();
        let HirKind::Class(Class::Unicode(added)) = added else { panic!("not a class") };
        let expected = added.iter().flat_map(|range| range.start()..=range.end()).map(u32::from);
        assert!(expected.eq(super::ADDED.iter().flat_map(|&(first, last)| first..=last)));
    }
}
