//! `image-bounds`, and `buffer-bounds` for texel buffers: a fetch, read, write or atomic outside
//! the view. The shader asks the view for its size, so the host need not know it.

mod subject;
mod texel;

use spv_instrument_ir::{
    Id, Inst, Scalar,
    spirv::{Capability, Decoration, Dim, Op},
};
use spv_instrument_report::{Check, ValueType};
use subject::{Arguments, Subject};
pub(super) use texel::{Image, Texel};

use crate::{
    emit::{At, Context, Remedy},
    record::Report,
};

const CUBE_FACES: u32 = 6;

pub(super) fn run(context: &mut Context<'_>) {
    let input = context.input;
    let checks_texels = context.is_on(Check::BufferBounds) && has_texel_buffers(context);
    if !checks_texels && !context.is_on(Check::ImageBounds) {
        return;
    }
    let mut arguments = None;
    for inst in context
        .program
        .instructions()
        .filter(|&inst| Texel::is_access(input, inst))
    {
        let Some(texel) = Texel::of(input, inst) else {
            let check = if context.is_on(Check::ImageBounds) {
                Check::ImageBounds
            } else {
                Check::BufferBounds
            };
            context.skip(
                check,
                inst.inst(),
                "the texel pointer cannot be traced to its image",
            );
            continue;
        };
        let (check, noun) = match texel.ty.dim {
            Dim::DimBuffer => (Check::BufferBounds, "a texel buffer"),
            _ => (Check::ImageBounds, "an image"),
        };
        let Some(dimensions) = texel.dimensions().filter(|_| context.is_on(check)) else {
            continue;
        };
        let is_narrow = |id| matches!(input.scalar_of(id), Some(Scalar::Int { width: ..=32, .. }));
        let optional = [texel.offset, texel.level, texel.sample]
            .into_iter()
            .flatten();
        if !optional.chain([texel.coordinate]).all(is_narrow) {
            context.skip(
                check,
                inst.inst(),
                "the coordinates are not integers of up to 32 bits",
            );
            continue;
        }
        let (Image::Value(image) | Image::Pointer { pointer: image, .. }) = texel.image;
        let arguments = arguments.get_or_insert_with(|| Arguments::new(context.program));
        let subject = Subject::of(input, arguments, image, noun);
        // Earlier checks may have given the instruction safer operands.
        let texel = Texel::of(&context.module, context.module.get(inst.inst())).unwrap_or(texel);
        Site::new(
            context.before(inst.inst()),
            check,
            inst.inst(),
            texel,
            subject,
        )
        .check(dimensions);
    }
}

fn has_texel_buffers(context: &Context<'_>) -> bool {
    let mut capabilities = context.input.capabilities();
    capabilities.any(|capability| {
        matches!(
            capability,
            Capability::SampledBuffer | Capability::ImageBuffer
        )
    })
}

/// One access, with the code that is being written before it.
struct Site<'c, 'm> {
    at: At<'c, 'm>,
    check: Check,
    inst: Inst,
    texel: Texel,
    subject: Subject,
    /// Whether the access reaches the descriptor that the shader chose. No other may be queried.
    is_reached: Id,
}

impl<'c, 'm> Site<'c, 'm> {
    fn new(mut at: At<'c, 'm>, check: Check, inst: Inst, texel: Texel, subject: Subject) -> Self {
        at.module.require_capability(Capability::ImageQuery);
        Self {
            is_reached: at.valid_so_far(inst),
            at,
            check,
            inst,
            texel,
            subject,
        }
    }

    fn check(mut self, dimensions: usize) {
        let (size, has_level) = self.size(dimensions);
        let coordinates = self.coordinates();
        let (Some(position), Some(extent)) =
            (coordinates.get(..dimensions), size.get(..dimensions))
        else {
            return;
        };
        self.check_position(position, extent, has_level);

        let (layer, layers) = (
            coordinates.get(dimensions).copied(),
            size.get(dimensions).copied(),
        );
        match (layer, layers, self.texel.ty.dim) {
            (Some(face), _, Dim::DimCube) => {
                // A null descriptor has no faces.
                let (one, six) = (self.at.uint(1), self.at.uint(CUBE_FACES));
                let cubes = layers.unwrap_or_else(|| self.at_most(extent[0], one));
                let faces = self.at.mul(cubes, six);
                self.check_index(
                    face,
                    faces,
                    "at face {face}, but the view has {faces} faces",
                    ["face", "faces"],
                );
            }
            (Some(layer), Some(layers), _) => {
                let text = "at layer {layer}, but the view has {layers} {layers:layer:layers}";
                self.check_index(layer, layers, text, ["layer", "layers"]);
            }
            _ => {}
        }
        if let Some(sample) = self.texel.sample.filter(|_| self.texel.ty.multisampled) {
            let (sample, samples) = (
                self.word(sample),
                self.query(Op::ImageQuerySamples, 1, None),
            );
            let text = "at sample {sample}, but the image has {samples} {samples:sample:samples}";
            self.check_index(sample, samples, text, ["sample", "samples"]);
        }
    }

    /// Checks the level. Gives the size of that level, and whether it exists.
    fn size(&mut self, dimensions: usize) -> (Vec<Id>, Id) {
        let count = dimensions as u32 + u32::from(self.texel.ty.arrayed);
        let (zero, mut exists) = (self.at.uint(0), self.at.module.boolean(true));
        let mut level = self.texel.level.map_or(zero, |level| self.word(level));
        if !self.texel.has_levels() {
            let size = self.query(Op::ImageQuerySize, count, None);
            let mut size = self.at.words(size).into_vec();
            if level != zero {
                size.iter_mut()
                    .take(dimensions)
                    .for_each(|side| *side = self.minify(*side, level));
            }
            return (size, exists);
        }
        if level != zero {
            let levels = self.query(Op::ImageQueryLevels, 1, None);
            let text = "at level {level}, but the view has {levels} {levels:level:levels}";
            self.check_index(level, levels, text, ["level", "levels"]);
            exists = self.at.less(level, levels);
            level = self.at.select(exists, level, zero);
        }
        let size = self.query(Op::ImageQuerySizeLod, count, Some(level));
        (self.at.words(size).into_vec(), exists)
    }

    /// A storage image can be given a level, but not asked about one.
    fn minify(&mut self, side: Id, level: Id) -> Id {
        let (one, most) = (self.at.uint(1), self.at.uint(31));
        let (least, shift) = (self.at_most(side, one), self.at_most(level, most));
        let halved = self.at.number(Op::ShiftRightLogical, &[side, shift]);
        let vanished = self.at.is_zero(halved);
        self.at.select(vanished, least, halved)
    }

    /// The coordinates with their offsets. A negative one is a large number.
    fn coordinates(&mut self) -> Vec<Id> {
        let mut coordinates = self.at.words(self.texel.coordinate).into_vec();
        if let Some(offset) = self.texel.offset {
            for (coordinate, offset) in coordinates.iter_mut().zip(self.at.words(offset)) {
                *coordinate = self.at.add(*coordinate, offset);
            }
        }
        coordinates
    }

    fn check_position(&mut self, position: &[Id], extent: &[Id], has_level: Id) {
        let mut inside = self.at.module.boolean(true);
        for (&coordinate, &side) in position.iter().zip(extent) {
            let fits = self.fits(coordinate, side);
            inside = self.at.and(inside, fits);
        }
        let lacks_level = self.at.not(has_level);
        let valid = self.at.or(inside, lacks_level);
        let report = match (position, extent, self.check) {
            (&[index], &[limit], Check::BufferBounds) => {
                let text =
                    "at texel {index}, but the buffer view holds {limit} {limit:texel:texels}";
                let report = self.report(text).vuid(match self.texel.ty.storage {
                    true => "VUID-{command}-storageBuffers-06936",
                    false => "VUID-{command}-uniformBuffers-06935",
                });
                report
                    .value_as("index", index, self.shown_type())
                    .value("limit", limit)
            }
            _ => self.position_report(position, extent),
        };
        self.at.protect(valid, Remedy::Skip, report);
    }

    fn position_report(&mut self, position: &[Id], extent: &[Id]) -> Report {
        let level = self
            .texel
            .level
            .filter(|&level| self.at.module.constant(level) != Some(0));
        let whole = if level.is_some() {
            "level {level}"
        } else {
            "the image"
        };
        let size = match extent.len() {
            1 => "{size} {size:texel:texels} wide",
            _ => "{size} in size",
        };
        let (position, extent) = (self.vector(position), self.vector(extent));
        let report = self
            .report(&format!("at {{coordinate}}, but {whole} is {size}"))
            .value_as("coordinate", position, self.shown_type())
            .value("size", extent);
        level
            .into_iter()
            .fold(report, |report, level| report.value("level", level))
    }

    fn check_index(&mut self, index: Id, count: Id, text: &str, names: [&'static str; 2]) {
        let valid = self.fits(index, count);
        let report = self
            .report(text)
            .value_as(names[0], index, ValueType::I32)
            .value(names[1], count);
        self.at.protect(valid, Remedy::Skip, report);
    }

    fn report(&self, text: &str) -> Report {
        let headline = format!("{} {} {text}", self.texel.phrase, self.subject.name);
        self.subject
            .locate(Report::new(self.check, self.inst, headline))
    }

    fn shown_type(&self) -> ValueType {
        match (
            self.at.module.scalar_of(self.texel.coordinate),
            self.texel.offset,
        ) {
            (Some(Scalar::Int { signed: false, .. }), None) => ValueType::U32,
            _ => ValueType::I32,
        }
    }

    /// Every count of a null descriptor is 0, and then the wrap lets any index pass.
    fn fits(&mut self, index: Id, count: Id) -> Id {
        if !self.at.options.null_descriptors {
            return self.at.less(index, count);
        }
        let minus_one = self.at.uint(u32::MAX);
        let last = self.at.add(count, minus_one);
        self.at.test(Op::ULessThanEqual, &[index, last])
    }

    fn query(&mut self, op: Op, count: u32, level: Option<Id>) -> Id {
        let uint = self.at.module.uint_type();
        let (ty, image) = (self.at.module.vector_type(uint, count), self.texel.image);
        let ask = |at: &mut At<'_, '_>| {
            let operands: Vec<_> = [load(at, image)].into_iter().chain(level).collect();
            at.value(op, ty, &operands)
        };
        if self
            .at
            .module
            .constant(self.is_reached)
            .is_some_and(|reached| reached != 0)
        {
            return ask(&mut self.at);
        }
        let nothing = self.at.module.null(ty);
        self.at.when_value(self.is_reached, nothing, ask)
    }

    fn word(&mut self, scalar: Id) -> Id {
        let wide = self.at.widen(scalar);
        self.at.bits(wide)
    }

    fn at_most(&mut self, value: Id, most: Id) -> Id {
        let is_less = self.at.less(value, most);
        self.at.select(is_less, value, most)
    }

    fn vector(&mut self, words: &[Id]) -> Id {
        if let &[word] = words {
            return word;
        }
        let uint = self.at.module.uint_type();
        let ty = self.at.module.vector_type(uint, words.len() as u32);
        self.at.value(Op::CompositeConstruct, ty, words)
    }
}

fn load(at: &mut At<'_, '_>, image: Image) -> Id {
    match image {
        Image::Value(image) => image,
        Image::Pointer { pointer, texel } => {
            let image = at.load(pointer);
            let is_non_uniform = |id| at.module.decoration(id, Decoration::NonUniform).is_some();
            if is_non_uniform(pointer) || is_non_uniform(texel) {
                at.module.decorate(image, Decoration::NonUniform, &[]);
            }
            image
        }
    }
}
