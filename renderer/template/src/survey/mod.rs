//! What a chart's templates can read of the values, whatever the switches.
//!
//! The survey walks every template without running it. It takes both ways through each `if`, and knows of each
//! expression only what it may be (`known`): a key of the values, one of some strings, a dict that a template made.
//! It errs to one side. Where it loses track of a value, all of that value counts as read, and where it loses
//! track of itself, there is no survey.
//!
//! Dicts can be changed by any template, so the walk repeats until nothing new is stored in one (`memory`).

mod built_ins;
mod calls;
mod condition;
mod expressions;
mod functions;
mod keys;
mod known;
mod memory;
mod texts;
mod walk;

use std::sync::Arc;

use chartproof_gocompat::{Map, Text};
use foldhash::HashMap;

use self::calls::{Called, Library, TemplateId};
pub use self::condition::{Condition, Form};
pub use self::keys::{Key, KeyId, Keys, Mention, Misspelling, Use};
use self::known::{Atom, Known};
use self::memory::{Memory, ObjectId};
use self::walk::Guard;
use crate::objects::scopes;
use crate::{Budget, Cache, ChartScope, File, Flavor};

/// Real charts settle within four passes.
const MOST_PASSES: usize = 12;
/// What the survey may spend for each node of the chart's templates, and for the chart.
const STEPS_FOR_A_NODE: usize = 400;
const STEPS_FOR_A_CHART: usize = 2_000_000;

/// What a chart's templates can do with the values.
pub struct Survey {
    /// Every key that some template can get at.
    pub keys: Keys,
    /// What the values must be like for a branch to run, or for a value to be printed.
    pub ways: Vec<Condition>,
    /// What the values must be like for a `fail` or a `required` to end the render.
    pub refusals: Vec<Condition>,
    /// One for each time that the walk came by such a place.
    pub misspellings: Vec<Misspelling>,
    /// The keys that go through a `default` which makes true of false, each with that call.
    pub true_by_default: Vec<(KeyId, Mention)>,
}

/// Surveys the templates of `chart`. It needs the merged `values` for the texts that `tpl` may be given.
///
/// There is no survey if a template does not parse, or if the chart is too intricate.
pub fn survey(
    chart: &ChartScope,
    values: &Map,
    flavor: &Flavor,
    budget: &Budget<'_>,
    cache: &Cache,
) -> Option<Survey> {
    let mut surveyor = Surveyor {
        flavor,
        budget,
        memory: Memory::new(values),
        library: Library::default(),
        files: Vec::new(),
        file_code: HashMap::default(),
        made: HashMap::default(),
        called: HashMap::default(),
        running: Vec::new(),
        steps_left: STEPS_FOR_A_CHART,
        ways: Vec::new(),
        refusals: Vec::new(),
        misspellings: Vec::new(),
        true_by_default: Vec::new(),
    };
    crate::stack::ensure(|| surveyor.survey(chart, cache)).ok()?;
    let Surveyor { memory, ways, refusals, misspellings, true_by_default, .. } = surveyor;
    Some(Survey { keys: memory.keys, ways, refusals, misspellings, true_by_default })
}

/// The survey cannot tell what is read.
struct Lost;

type Surveyed<T> = Result<T, Lost>;

struct Surveyor<'a> {
    flavor: &'a Flavor,
    budget: &'a Budget<'a>,
    memory: Memory,
    library: Library,
    /// What `.Files` holds, for each chart.
    files: Vec<Arc<[File]>>,
    /// What each file that was read has for `tpl` to run, by its chart and its name.
    file_code: HashMap<(usize, Text), Option<Atom>>,
    /// The dicts that templates make: by their program and node, the template's dot, and the arguments.
    made: HashMap<(usize, usize, Known, Vec<Known>), ObjectId>,
    /// The calls of this pass, by their template and their dot.
    called: HashMap<(TemplateId, Known), Called>,
    running: Vec<TemplateId>,
    steps_left: usize,
    ways: Vec<Condition>,
    refusals: Vec<Condition>,
    misspellings: Vec<Misspelling>,
    true_by_default: Vec<(KeyId, Mention)>,
}

impl Surveyor<'_> {
    fn survey(&mut self, chart: &ChartScope, cache: &Cache) -> Surveyed<()> {
        let mut roots = Vec::new();
        self.add_root(chart, KeyId::ROOT, &mut roots);
        let mut outputs = Vec::new();
        for source in scopes::sources(chart) {
            let program = cache.program(source.bytes, self.flavor, self.budget, drop).map_err(|_| Lost)?;
            self.steps_left += STEPS_FOR_A_NODE * program.nodes.len();
            let template = self.library.add_file(&source.path, &program);
            if !source.is_partial() {
                outputs.push((template, Known::from(Atom::Object(roots[source.chart]))));
            }
        }
        for pass in 0..MOST_PASSES {
            self.memory.begin_pass(pass);
            self.called.clear();
            self.ways.clear();
            self.refusals.clear();
            self.misspellings.clear();
            self.true_by_default.clear();
            for (template, dot) in &outputs {
                self.call(*template, dot, &Guard::open())?;
            }
            if !self.memory.has_changed {
                return Ok(());
            }
        }
        Err(Lost)
    }

    /// Makes the `.` of a chart's files. `roots` gets it behind those of its subcharts, as sources number them.
    fn add_root(&mut self, chart: &ChartScope, values: KeyId, roots: &mut Vec<ObjectId>) -> Known {
        let mut subcharts = Vec::new();
        for subchart in &chart.subcharts {
            let own = self.memory.keys.child(values, Some(&subchart.name));
            self.memory.hand_down_global(values, own);
            let root = crate::stack::ensure(|| self.add_root(subchart, own, roots));
            subcharts.push((subchart.name.clone(), root));
        }
        let files = Atom::Files { chart: self.files.len(), prefix: self.memory.texts.id("") };
        self.files.push(chart.files.clone());

        let memory = &mut self.memory;
        let name = memory.texts.known(&chart.name);
        let base_path = memory.texts.known(&format!("{}/templates", chart.path));
        let fields: [(&str, Known); 7] = [
            ("Values", Atom::Key(values).into()),
            ("Subcharts", Atom::Object(memory.new_object(subcharts)).into()),
            ("Files", files.into()),
            ("Chart", memory.new_struct("Name", name)),
            ("Template", memory.new_struct("BasePath", base_path)),
            ("Release", Known::unknown()),
            ("Capabilities", Known::unknown()),
        ];
        let root = memory.new_object(fields.map(|(name, value)| (Text::from(name), value)));
        memory.keep_whole(root);
        roots.push(root);
        Atom::Object(root).into()
    }

    /// Counts a step of the walk, and what the memory did since the last one.
    fn spend(&mut self) -> Surveyed<()> {
        let steps = 1 + std::mem::take(&mut self.memory.steps);
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Lost)?;
        Ok(())
    }
}
