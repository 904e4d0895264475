//! What was made of each output, so that renders which print the same share their objects.

use std::sync::{Arc, Mutex, Weak};

use chartproof_template::Output;

use super::MOST_KEPT;
use crate::analysis::{Inventory, Outcome};
use crate::base::gate::lock;
use crate::render::Plan;

struct ReadOutput {
    plan: Plan,
    output: Output,
    /// They are there for as long as a run holds them.
    objects: Weak<Inventory>,
}

#[derive(Default)]
pub(in crate::analysis) struct ReadOutputs(Mutex<Vec<ReadOutput>>);

impl ReadOutputs {
    /// The objects of `output` under `plan`: those of an equal output, or else what `read` gives.
    pub fn get(&self, plan: &Plan, output: &Output, read: impl FnOnce() -> Outcome) -> Outcome {
        let known =
            lock(&self.0).iter().filter(|it| it.is_like(plan, output)).find_map(|it| it.objects.upgrade());
        if let Some(objects) = known {
            return Ok(objects);
        }
        let objects = read()?;
        let mut kept = lock(&self.0);
        kept.retain(|it| it.objects.strong_count() > 0);
        if kept.len() < MOST_KEPT {
            kept.push(ReadOutput {
                plan: plan.clone(),
                output: output.clone(),
                objects: Arc::downgrade(&objects),
            });
        }
        Ok(objects)
    }
}

impl ReadOutput {
    /// Of a plan's world, only whether it is an upgrade has a say in how its output is read.
    fn is_like(&self, plan: &Plan, output: &Output) -> bool {
        let reading = |plan: &Plan, Output { effects, files, .. }: &Output| {
            let marks = (effects.uses_entropy, effects.uses_lookup, files.len());
            (Arc::as_ptr(&plan.inputs), plan.mode, plan.world.is_upgrade, marks)
        };
        // The same inputs have the same templates, in the same order.
        let mut texts = self.output.files.iter().zip(&output.files);
        reading(&self.plan, &self.output) == reading(plan, output)
            && texts.all(|((_, own), (_, other))| std::ptr::eq(&**own, &**other) || own == other)
    }
}
