//! Finds a smallest set of suspects that makes a finding go.

/// Up to this many suspects are tried one by one, and in pairs.
const FEW: usize = 8;

/// From this many suspects and findings on, all findings are searched at once.
pub(super) const MANY: usize = 32;

/// Whether changing just these suspects, given in rising order, makes the finding go. `None` when no
/// more experiments may be run.
pub(crate) type Test<'a> = dyn FnMut(&[usize]) -> Option<bool> + 'a;

/// A set that passes `test` and has no member to spare, or `None` when none was found.
///
/// `guesses` are sets that explained other findings, `likely` are the suspects nearest to this one,
/// and all suspects are numbered below `count`.
pub(crate) fn smallest_set(
    guesses: &[Vec<usize>],
    likely: &[usize],
    count: usize,
    test: &mut Test<'_>,
) -> Option<Vec<usize>> {
    let mut test = |set: &[usize]| {
        let mut set = set.to_vec();
        set.sort_unstable();
        test(&set)
    };
    let near = &likely[..likely.len().min(FEW)];
    let known_singles = guesses.iter().filter(|guess| guess.len() == 1).map(Vec::as_slice);
    for single in known_singles.chain(near.chunks(1)) {
        if test(single)? {
            return Some(single.to_vec());
        }
    }

    let mut found = None;
    for set in guesses.iter().map(Vec::as_slice).chain([likely]) {
        if set.len() > 1 && test(set)? {
            found = Some(shrink(&[], set, &mut test)?);
            break;
        }
    }
    let found = match found {
        Some(found) => found,
        None => {
            let mut is_likely = vec![false; count];
            likely.iter().for_each(|&suspect| is_likely[suspect] = true);
            let all: Vec<usize> =
                likely.iter().copied().chain((0..count).filter(|&it| !is_likely[it])).collect();
            if all.is_empty() || !test(&all)? {
                return None;
            }
            shrink(&[], &all, &mut test)?
        }
    };

    // A set with no member to spare may still be larger than another.
    if found.len() > 2 && likely.len() <= FEW {
        let pairs = (0..near.len()).flat_map(|b| (0..b).map(move |a| [near[a], near[b]]));
        if let Some(pair) = pairs.into_iter().find(|pair| test(pair) == Some(true)) {
            return Some(pair.to_vec());
        }
    }
    Some(found)
}

/// The part of `set` that is needed on top of `kept`, by halving. Together they pass; `kept` alone fails.
fn shrink(kept: &[usize], set: &[usize], test: &mut Test<'_>) -> Option<Vec<usize>> {
    if set.len() == 1 {
        return Some(set.to_vec());
    }
    let (front, back) = set.split_at(set.len() / 2);
    let with_front = [kept, front].concat();
    if test(&with_front)? {
        return shrink(kept, front, test);
    }
    let from_back = shrink(&with_front, back, test)?;
    let with_back = [kept, &from_back].concat();
    if test(&with_back)? {
        return Some(from_back);
    }
    Some([shrink(&with_back, front, test)?, from_back].concat())
}

/// Two experiments for each bit of a suspect's number: those that have the bit, and the others. They
/// name the single causes of any number of findings at once.
pub(crate) fn halves(count: usize) -> Vec<[Vec<usize>; 2]> {
    let bits = usize::BITS - count.saturating_sub(1).leading_zeros();
    (0..bits).map(|bit| [0, 1].map(|set| (0..count).filter(|it| it >> bit & 1 == set).collect())).collect()
}

/// The one suspect that is in every half that passed and in none that failed.
pub(crate) fn named_by(passes: impl Iterator<Item = [bool; 2]>, count: usize) -> Option<usize> {
    let mut suspect = 0;
    for (bit, [without, with]) in passes.enumerate() {
        if without == with {
            return None;
        }
        suspect |= usize::from(with) << bit;
    }
    (suspect < count).then_some(suspect)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(likely: &[usize], count: usize, cures: &[&[usize]]) -> (Option<Vec<usize>>, usize) {
        let mut runs = 0;
        let found = smallest_set(&[], likely, count, &mut |set| {
            runs += 1;
            Some(cures.iter().any(|cure| cure.iter().all(|it| set.contains(it))))
        });
        (found, runs)
    }

    #[test]
    fn a_likely_single_cause_takes_one_experiment() {
        assert_eq!(search(&[7, 2], 50, &[&[7]]), (Some(vec![7]), 1));
    }

    #[test]
    fn causes_among_many_take_few_experiments() {
        let (found, runs) = search(&[1], 1000, &[&[1, 400, 977]]);
        assert_eq!(found, Some(vec![1, 400, 977]));
        assert!(runs < 60, "{runs}");
    }

    #[test]
    fn a_pair_wins_over_a_triple() {
        assert_eq!(search(&[0, 1, 2, 3, 4], 5, &[&[0, 1, 2], &[3, 4]]).0, Some(vec![3, 4]));
    }

    #[test]
    fn nothing_is_blamed_when_nothing_helps() {
        assert_eq!(search(&[0], 4, &[]).0, None);
        assert_eq!(search(&[], 0, &[&[]]).0, None);
    }

    #[test]
    fn halves_name_a_single_cause_and_no_other() {
        let named = |cure: &dyn Fn(&Vec<usize>) -> bool| {
            named_by(halves(37).iter().map(|pair| pair.each_ref().map(cure)), 37)
        };
        (0..37).for_each(|cause| assert_eq!(named(&|set| set.contains(&cause)), Some(cause)));
        assert_eq!(named(&|set| set.contains(&1) && set.contains(&3)), None);
        assert_eq!(named(&|set| set.contains(&1) || set.contains(&3)), None);
    }
}
