//! Where the evaluator's values came from, kept beside them for an observer that asks for it.
//!
//! A number has no address to be known by, so its tag has to move with it.

/// What is known of a value's origin. The numbers are the observer's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tag {
    #[default]
    Unknown,
    /// All of it is from one key of the values.
    Key(u32),
    /// A string whose pieces have their own origins.
    Pieces(u32),
}

#[derive(Default)]
pub struct Shadow {
    /// Of the value that was evaluated last.
    pub last: Tag,
    pub dot: Tag,
    /// Of each value on the evaluator's stack. Those above its top are stale.
    stack: Vec<Tag>,
}

impl Shadow {
    pub fn get(&self, index: usize) -> Tag {
        self.stack.get(index).copied().unwrap_or_default()
    }

    pub fn set(&mut self, index: usize, tag: Tag) {
        if self.stack.len() <= index {
            self.stack.resize(index + 1, Tag::Unknown);
        }
        self.stack[index] = tag;
    }

    /// The last value goes to `index` of the stack.
    pub fn store(&mut self, index: usize) {
        self.set(index, self.last);
    }

    /// The value at `index` of the stack is evaluated.
    pub fn load(&mut self, index: usize) {
        self.last = self.get(index);
    }

    /// The last value becomes dot. Returns the tag of the dot before.
    pub fn enter(&mut self) -> Tag {
        std::mem::replace(&mut self.dot, self.last)
    }
}
