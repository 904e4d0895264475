//! Which slot a variable's name means.

/// The variables that are in scope while one template is parsed.
///
/// Go checks names against one list as it parses and looks them up in another as it runs, and the
/// first can hold more. A name that is only in the first has no slot here.
pub struct Scope<'s> {
    /// Without the `$`, innermost last. A variable's slot is its position.
    variables: Vec<Variable<'s>>,
    most: usize,
}

struct Variable<'s> {
    name: &'s [u8],
    has_slot: bool,
}

impl<'s> Scope<'s> {
    pub fn new() -> Self {
        let mut variables = Vec::with_capacity(16);
        variables.push(Variable { name: b"", has_slot: true });
        Scope { variables, most: 1 }
    }

    pub fn slots(&self) -> u32 {
        self.most as u32
    }

    pub fn mark(&self) -> usize {
        self.variables.len()
    }

    pub fn release(&mut self, mark: usize) {
        self.variables.truncate(mark);
    }

    /// Lets the parser accept `name`, and reserves a slot that [`activate`](Self::activate) gives it.
    pub fn mention(&mut self, name: &'s [u8]) -> u32 {
        self.variables.push(Variable { name, has_slot: false });
        self.most = self.most.max(self.variables.len());
        self.variables.len() as u32 - 1
    }

    pub fn activate(&mut self, slot: u32) {
        self.variables[slot as usize].has_slot = true;
    }

    /// An `else` branch may name the variables of the branch before it, which then has not run.
    pub fn deactivate_since(&mut self, mark: usize) {
        self.variables[mark..].iter_mut().for_each(|variable| variable.has_slot = false);
    }

    pub fn is_mentioned(&self, name: &[u8]) -> bool {
        self.variables.iter().any(|variable| variable.name == name)
    }

    #[inline]
    pub fn slot(&self, name: &[u8]) -> Option<u32> {
        let found = self.variables.iter().rposition(|variable| variable.has_slot && variable.name == name);
        found.map(|slot| slot as u32)
    }
}
