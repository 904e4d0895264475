//! The observer that counts statements and branches for a [`Coverage`].

use chartproof_gocompat::Text;
use foldhash::HashMap;

use super::{Observer, Template};
use crate::Coverage;
use crate::syntax::{NOT_TAKEN, Program, TAKEN};

#[derive(Default)]
pub struct Counter<'h> {
    /// Each file's path, program and counters, which are made when it first runs.
    files: Vec<(&'h Text, &'h Program, Vec<u64>)>,
    /// The position of each file, by the address of its path.
    positions: HashMap<usize, usize>,
    /// The address and position of the file that ran last.
    last: (usize, usize),
}

impl<'h> Counter<'h> {
    pub fn finish(self) -> Coverage {
        let mut coverage = Coverage::default();
        self.files.into_iter().for_each(|(path, program, counters)| coverage.insert(path, program, counters));
        coverage
    }

    fn count(&mut self, template: Template<'h>, node: usize, distance: u32) {
        if template.in_tpl {
            return;
        }
        let address = std::ptr::from_ref(template.file).addr();
        if self.last.0 != address {
            let Some(&position) = self.positions.get(&address) else { return };
            self.last = (address, position);
        }
        let (probes, counters) = (template.program.probes(), &mut self.files[self.last.1].2);
        counters.resize(probes.counters as usize, 0);
        counters[(probes.of_node[node] + distance) as usize] += 1;
    }
}

impl<'h> Observer<'h> for Counter<'h> {
    fn parsed(&mut self, path: &'h Text, program: &'h Program) {
        self.positions.insert(std::ptr::from_ref(path).addr(), self.files.len());
        self.files.push((path, program, Vec::new()));
    }

    fn statement(&mut self, template: Template<'h>, node: usize) {
        self.count(template, node, 0);
    }

    fn branch(&mut self, template: Template<'h>, node: usize, is_taken: bool) {
        self.count(template, node, if is_taken { TAKEN } else { NOT_TAKEN });
    }
}
