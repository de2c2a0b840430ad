//! Which values are sure to be equal among the invocations that compute them together.
//!
//! A variable counts as one value, and so does a parameter over all its calls. Variation then spreads
//! along one graph of values, variables and blocks, in time that grows with the module.

use spv_instrument_ir::{
    Block, Function, Id, Inst, Instruction, Module, Section,
    spirv::{BuiltIn, Decoration, GroupOperation, Op, StorageClass},
};

use super::{Access, AccessKind, Path, Program, Rank, chain_shape, is_pure, passed, pointer_class};

/// What a value can differ between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variation {
    /// Nothing within a workgroup or a draw.
    None,
    Subgroups,
    Quads,
    Invocations,
}

/// Something that can vary.
#[derive(Clone, Copy)]
enum Node {
    /// A result, what a variable holds, what a function returns, or the way that a branch goes.
    Value(Inst),
    /// Who runs a block.
    Control(Block),
    /// The same, leaving out invocations that never see the function's variables again.
    LocalControl(Block),
    /// From where a block is entered.
    Arrival(Block),
    /// Who calls a function.
    Callers(Function),
}

pub(crate) struct Uniformity<'m> {
    input: &'m Module,
    levels: Vec<Variation>,
}

impl<'m> Uniformity<'m> {
    pub fn new(program: &Program<'m>) -> Self {
        let input = program.input;
        let mut graph = Graph {
            program,
            edges: Vec::new(),
            seeds: Vec::new(),
            loads_by_address: Vec::new(),
            stores_by_address: false,
        };
        input
            .section(Section::Globals)
            .for_each(|global| graph.add_global(global));
        for &function in &program.functions {
            for (_, block) in program.structure(function).blocks() {
                input
                    .block_body(block)
                    .for_each(|instruction| graph.add(function, block, instruction));
            }
        }
        Self {
            input,
            levels: graph.solve(),
        }
    }

    pub fn of(&self, value: Id) -> Variation {
        self.input
            .def(value)
            .map_or(Variation::Invocations, |def| self.of_branch(def.inst()))
    }

    /// How the way that a branch goes can vary.
    pub fn of_branch(&self, branch: Inst) -> Variation {
        self.levels[Node::Value(branch).number(self.input)]
    }
}

impl Node {
    /// There are fewer blocks and functions than instructions.
    fn number(self, input: &Module) -> usize {
        let values = input.input_instructions().len();
        match self {
            Self::Value(inst) => inst.number() as usize,
            Self::Control(block) => values + 4 * block.index(),
            Self::LocalControl(block) => values + 4 * block.index() + 1,
            Self::Arrival(block) => values + 4 * block.index() + 2,
            Self::Callers(function) => values + 4 * function.index() + 3,
        }
    }
}

struct Graph<'p, 'm> {
    program: &'p Program<'m>,
    /// The second varies at least as much as the node with the first number.
    edges: Vec<(usize, Node)>,
    seeds: Vec<(Variation, Node)>,
    loads_by_address: Vec<Node>,
    stores_by_address: bool,
}

impl Graph<'_, '_> {
    fn add_global(&mut self, global: Instruction<'_>) {
        let input = self.program.input;
        let Some((variable, (class, _))) = global
            .result()
            .and_then(|id| Some((id, input.variable_type(id)?)))
        else {
            return;
        };
        use StorageClass as Class;
        let variation = match class {
            Class::Input => of_input(input, variable),
            Class::Private
            | Class::Workgroup
            | Class::TaskPayloadWorkgroupEXT
            | Class::PushConstant => return,
            Class::Uniform | Class::UniformConstant | Class::StorageBuffer => return,
            _ => Variation::Invocations,
        };
        self.seeds.push((variation, Node::Value(global.inst())));
    }

    fn add(&mut self, function: Function, block: Block, instruction: Instruction<'_>) {
        let (input, op, own) = (
            self.program.input,
            instruction.op(),
            Node::Value(instruction.inst()),
        );
        for access in Access::of(input, instruction)
            .iter()
            .filter(|access| access.kind != AccessKind::Read)
        {
            self.write(function, block, access.pointer, own);
        }
        match op {
            Op::BranchConditional | Op::Switch => self.depend(own, instruction.id(0)),
            Op::Store | Op::CopyMemory => self.depend(own, instruction.id(1)),
            Op::ReturnValue => {
                let result = Node::Value(input.definition(function).inst());
                self.depend(result, instruction.id(0));
                self.link(Node::Control(block), result);
            }
            Op::FunctionCall => self.call(function, block, instruction),
            Op::Phi => {
                instruction
                    .ids_from(0)
                    .step_by(2)
                    .for_each(|value| self.depend(own, value));
                self.link(Node::Arrival(block), own);
            }
            Op::Load => self.load(instruction),
            // A buffer's length does not vary with what is written to it.
            Op::ArrayLength => {
                let path = Path::trace(input, instruction.id(0));
                let index = path
                    .as_ref()
                    .and_then(Path::descriptor)
                    .map(|step| step.index);
                index.into_iter().for_each(|index| self.depend(own, index));
            }
            _ if instruction.result_type().is_none() || matches!(op, Op::Variable | Op::Undef) => {}
            _ if is_uniform_in_subgroup(instruction) => {
                self.seeds.push((Variation::Subgroups, own));
                self.link(Node::LocalControl(block), own);
            }
            _ if follows_operands(instruction, &self.program.glsl) => {
                instruction
                    .id_operands()
                    .for_each(|index| self.depend(own, instruction.id(index)));
            }
            _ => self.seeds.push((Variation::Invocations, own)),
        }
    }

    fn load(&mut self, load: Instruction<'_>) {
        let (own, pointer) = (Node::Value(load.inst()), load.id(0));
        let origin = load
            .result()
            .map(|result| self.program.ranges.origin(result, load.inst()));
        // A variable that is stored once holds that value, whoever stored it.
        self.depend(
            own,
            origin
                .filter(|&origin| Some(origin) != load.result())
                .unwrap_or(pointer),
        );
        if pointer_class(self.program.input, pointer) == Some(StorageClass::PhysicalStorageBuffer) {
            self.loads_by_address.push(own);
        }
    }

    fn write(&mut self, function: Function, block: Block, pointer: Id, value: Node) {
        let input = self.program.input;
        let Some((path, root)) = Path::trace(input, pointer)
            .and_then(|path| Some(input.def(path.root)?).map(|root| (path, root)))
        else {
            return;
        };
        let contents = Node::Value(root.inst());
        match path.class {
            StorageClass::PhysicalStorageBuffer => return self.stores_by_address = true,
            StorageClass::Function if root.op() == Op::Variable => {
                self.link(Node::LocalControl(block), contents)
            }
            StorageClass::Function | StorageClass::Private => {
                self.link(Node::Control(block), contents);
                if path.class == StorageClass::Private {
                    self.link(Node::Callers(function), contents);
                }
            }
            // Two invocations may read it at different times.
            _ => self.seeds.push((Variation::Invocations, contents)),
        }
        self.link(value, contents);
        self.depend(contents, pointer);
    }

    fn call(&mut self, function: Function, block: Block, call: Instruction<'_>) {
        let input = self.program.input;
        self.depend(Node::Value(call.inst()), call.id(0));
        for callee in call.callees() {
            self.link(Node::Control(block), Node::Callers(callee));
            self.link(Node::Callers(function), Node::Callers(callee));
        }
        for (parameter, argument) in passed(input, call) {
            let Some(inside) = input.def(parameter).map(|def| Node::Value(def.inst())) else {
                continue;
            };
            self.depend(inside, argument);
            use StorageClass::{PhysicalStorageBuffer, UniformConstant};
            if pointer_class(input, argument)
                .is_some_and(|class| !matches!(class, UniformConstant | PhysicalStorageBuffer))
            {
                self.write(function, block, argument, inside);
            }
        }
    }

    fn depend(&mut self, node: Node, value: Id) {
        if let Some(def) = self.program.input.def(value) {
            self.link(Node::Value(def.inst()), node);
        }
    }

    fn link(&mut self, from: Node, to: Node) {
        self.edges.push((from.number(self.program.input), to));
    }

    /// The widest variation spreads first, so that each node is settled when it is first reached.
    fn solve(mut self) -> Vec<Variation> {
        let input = self.program.input;
        if self.stores_by_address {
            self.seeds.extend(
                self.loads_by_address
                    .iter()
                    .map(|&load| (Variation::Invocations, load)),
            );
        }
        self.edges.sort_unstable_by_key(|&(from, _)| from);
        self.seeds.sort_by_key(|&(variation, _)| variation);
        let count = input.input_instructions().len();
        let mut levels = vec![Variation::None; 5 * count];
        let mut marked = [vec![0; count], vec![0; count]];
        while let Some((variation, seed)) = self.seeds.pop() {
            let mut open = vec![seed];
            while let Some(node) = open.pop() {
                let number = node.number(input);
                if levels[number] >= variation {
                    continue;
                }
                levels[number] = variation;
                let edges = &self.edges[self.edges.partition_point(|&(from, _)| from < number)..];
                open.extend(
                    edges
                        .iter()
                        .take_while(|&&(from, _)| from == number)
                        .map(|&(_, to)| to),
                );
                if let Node::Value(inst) = node
                    && matches!(input.get(inst).op(), Op::BranchConditional | Op::Switch)
                {
                    self.part_at(inst, &mut marked, &mut open);
                }
            }
        }
        levels
    }

    /// Adds what varies if a branch does. `marked` tells for each block how far from it all is added already.
    fn part_at(
        &self,
        branch: Inst,
        marked: &mut [Vec<Rank>; 2],
        open: &mut Vec<Node>,
    ) -> Option<()> {
        let structure = self
            .program
            .structure(self.program.input.function_of(branch)?);
        let rank = structure.rank_of(branch)?;
        let span = structure.span(rank);
        let may_meet =
            span.end < structure.exit() || structure.first_meeting(rank) < structure.exit();
        let kinds = [Node::Control, Node::LocalControl];
        for (kind, marked) in kinds
            .into_iter()
            .zip(marked)
            .take(1 + usize::from(may_meet))
        {
            let mut next = span.start;
            while let Some(block) = structure.block(next).filter(|_| next < span.end) {
                open.push(kind(block));
                let done = &mut marked[block.index()];
                next = std::mem::replace(done, span.end.max(*done)).max(next + 1);
            }
        }
        let stops = structure
            .stops(rank)
            .take_while(|&stop| stop < span.end)
            .chain([span.end]);
        let headers = structure
            .loops(rank)
            .map(|blocks| blocks.start)
            .take_while(|&header| header >= span.start);
        let arrivals = stops
            .chain(headers)
            .chain(structure.ways(rank).iter().copied());
        open.extend(
            arrivals
                .filter(|_| may_meet)
                .filter_map(|rank| structure.block(rank))
                .map(Node::Arrival),
        );
        Some(())
    }
}

fn of_input(input: &Module, variable: Id) -> Variation {
    use BuiltIn::*;
    match input
        .decoration_value(variable, Decoration::BuiltIn)
        .and_then(BuiltIn::from_u32)
    {
        Some(WorkgroupId | NumWorkgroups | WorkgroupSize | SubgroupSize | NumSubgroups) => {
            Variation::None
        }
        Some(DrawIndex | BaseVertex | BaseInstance | DeviceIndex | LaunchSizeKHR) => {
            Variation::None
        }
        Some(SubgroupId) => Variation::Subgroups,
        Some(FrontFacing) => Variation::Quads,
        None if input.decoration(variable, Decoration::Flat).is_some() => Variation::Quads,
        _ => Variation::Invocations,
    }
}

fn is_uniform_in_subgroup(instruction: Instruction<'_>) -> bool {
    use Op::*;
    let arithmetic = GroupNonUniformIAdd as u32..=GroupNonUniformLogicalXor as u32;
    match instruction.op() {
        GroupNonUniformAll
        | GroupNonUniformAny
        | GroupNonUniformAllEqual
        | GroupNonUniformBallot => true,
        GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
            true
        }
        op => {
            arithmetic.contains(&(op as u32))
                && instruction.literal(1) == GroupOperation::Reduce as u32
        }
    }
}

/// Whether equal operands give equal results.
fn follows_operands(instruction: Instruction<'_>, glsl: &[Id]) -> bool {
    let op = instruction.op();
    let reads_texture =
        (Op::SampledImage as u32..=Op::ImageDrefGather as u32).contains(&(op as u32));
    let asks_image = (Op::Image as u32..=Op::ImageQuerySamples as u32).contains(&(op as u32));

    is_pure(instruction, glsl)
        || reads_texture
        || asks_image
        || chain_shape(op).is_some()
        || op == Op::CopyLogical
}
