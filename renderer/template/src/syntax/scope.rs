//! Which slot a variable's name means.

/// The variables that are in scope while one template is parsed.
///
/// Go checks names against one list as it parses and looks them up in another as it runs, and the
/// first can hold more. A name that is only in the first has no slot here.
pub struct Scope<'s> {
    /// Without the `$`, innermost last. A variable's slot is its position from `base`.
    variables: Vec<Variable<'s>>,
    /// Where those of the present template start.
    base: usize,
    most: usize,
    names_compared: u64,
}

struct Variable<'s> {
    name: &'s [u8],
    /// What a use of it refers to, while it is in scope.
    slot: Option<u32>,
}

const DOLLAR: Variable<'_> = Variable { name: b"", slot: Some(0) };

impl<'s> Scope<'s> {
    pub fn new() -> Self {
        Scope { variables: vec![DOLLAR], base: 0, most: 1, names_compared: 0 }
    }

    /// Hides all variables until [`leave_template`](Self::leave_template) is given the result.
    pub fn enter_template(&mut self) -> (usize, usize) {
        let outer = (self.base, self.most);
        (self.base, self.most) = (self.variables.len(), 1);
        self.variables.push(DOLLAR);
        outer
    }

    pub fn leave_template(&mut self, outer: (usize, usize)) {
        self.variables.truncate(self.base);
        (self.base, self.most) = outer;
    }

    pub fn slots(&self) -> u32 {
        self.most as u32
    }

    pub fn names_compared(&self) -> u64 {
        self.names_compared
    }

    pub fn mark(&self) -> usize {
        self.variables.len()
    }

    pub fn release(&mut self, mark: usize) {
        self.variables.truncate(mark);
    }

    /// Lets the parser accept `name`, and reserves a slot that [`activate`](Self::activate) gives it.
    pub fn mention(&mut self, name: &'s [u8]) -> u32 {
        self.variables.push(Variable { name, slot: None });
        let count = self.variables.len() - self.base;
        self.most = self.most.max(count);
        count as u32 - 1
    }

    pub fn activate(&mut self, slot: u32, used_as: u32) {
        self.variables[self.base + slot as usize].slot = Some(used_as);
    }

    /// Go declares a variable after those within its pipeline, so it hides any of them with its name.
    pub fn hide_within(&mut self, slot: u32) {
        let (outer, within) = self.variables.split_at_mut(self.base + slot as usize + 1);
        let name = outer[outer.len() - 1].name;
        self.names_compared += within.len() as u64;
        within.iter_mut().filter(|variable| variable.name == name).for_each(|variable| variable.slot = None);
    }

    /// An `else` branch may name the variables of the branch before it, which then has not run.
    pub fn deactivate_since(&mut self, mark: usize) {
        self.variables[mark..].iter_mut().for_each(|variable| variable.slot = None);
    }

    pub fn is_mentioned(&self, name: &[u8]) -> bool {
        self.variables[self.base..].iter().any(|variable| variable.name == name)
    }

    #[inline]
    pub fn slot(&mut self, name: &[u8]) -> Option<u32> {
        let visible = &self.variables[self.base..];
        let found = visible.iter().rposition(|variable| variable.slot.is_some() && variable.name == name);
        self.names_compared += (visible.len() - found.unwrap_or(0)) as u64;
        visible[found?].slot
    }
}
