//! What a site says, and the three ways in which a check says it.

use std::borrow::Cow;

use smallvec::SmallVec;
use spv_instrument_ir::{Id, Inst};
use spv_instrument_report::{Check, Elements, Message, Severity, SiteId, Value, ValueType};

use crate::{
    analysis::ElementName,
    emit::{At, Delivery, Remedy, Words, record_type},
};

type Text = Cow<'static, str>;

/// A finding's wording and values. Names that come from the user go through [`Message::literal`].
#[derive(Clone)]
pub(crate) struct Report {
    check: Check,
    inst: Inst,
    message: Message,
    values: SmallVec<[Shown; 2]>,
    /// Whether robustness makes the fault legal, where its check alone does not say.
    is_legal: Option<bool>,
}

#[derive(Clone)]
struct Shown {
    name: Text,
    id: Id,
    /// How to read the value's words, where its own type does not say.
    ty: Option<ValueType>,
    elements: Option<Elements>,
    /// How many components to show, where that is not its own number. Further ones are zero.
    components: Option<u32>,
}

impl Report {
    /// The most words of values in one report, since they are passed as a function's arguments.
    pub const MAX_WORDS: usize = 250;

    /// A report about the input's `inst`.
    pub fn new(check: Check, inst: Inst, text: impl Into<Text>) -> Self {
        Self {
            check,
            inst,
            message: Message::new(check.severity(), text),
            values: SmallVec::new(),
            is_legal: None,
        }
    }

    pub fn note(mut self, note: impl Into<Text>) -> Self {
        self.message.notes.push(note.into());
        self
    }

    pub fn text(mut self, text: String) -> Self {
        self.message.text = text.into();
        self
    }

    pub const fn at(mut self, inst: Inst) -> Self {
        self.inst = inst;
        self
    }

    pub const fn warning(mut self) -> Self {
        self.message.severity = Severity::Warning;
        self
    }

    pub const fn legal(mut self, is_legal: bool) -> Self {
        self.is_legal = Some(is_legal);
        self
    }

    pub fn vuid(mut self, vuid: &'static str) -> Self {
        self.message.vuid = Some(vuid.into());
        self
    }

    /// What this place is called when another finding refers to its site.
    pub fn label(mut self, label: impl Into<Text>) -> Self {
        self.message.label = Some(label.into());
        self
    }

    /// Shows a scalar, vector or physical pointer as its own type says.
    pub fn value(self, name: impl Into<Text>, id: Id) -> Self {
        self.show(Shown {
            name: name.into(),
            id,
            ty: None,
            elements: None,
            components: None,
        })
    }

    /// Shows a printf's argument, cut or padded with zeros to so many components.
    pub fn argument(self, id: Id, components: u32) -> Self {
        self.show(Shown {
            name: "".into(),
            id,
            ty: None,
            elements: None,
            components: Some(components),
        })
    }

    /// Shows a value's words as `ty`, such as a `uvec2` as an address or a `uint` as a site.
    pub fn value_as(self, name: impl Into<Text>, id: Id, ty: ValueType) -> Self {
        self.show(Shown {
            name: name.into(),
            id,
            ty: Some(ty),
            elements: None,
            components: None,
        })
    }

    /// Shows a measured length as the number of elements that fit in it.
    pub fn elements(self, name: &'static str, length: Id, elements: Elements) -> Self {
        self.show(Shown {
            name: name.into(),
            id: length,
            ty: None,
            elements: Some(elements),
            components: None,
        })
    }

    pub fn constant(mut self, name: &'static str, value: u32) -> Self {
        self.message
            .values
            .push(Value::constant(name, ValueType::U32, value.into()));
        self
    }

    /// Adds the indices in the element's name, and its set and binding.
    pub fn element(self, name: &ElementName) -> Self {
        let report = name
            .indices
            .iter()
            .fold(self, |report, &(name, index)| report.value(name, index));
        match name.binding {
            Some((set, binding)) => report
                .constant("set", set)
                .constant("binding", binding)
                .note("set {set}, binding {binding}"),
            None => report,
        }
    }

    fn show(mut self, shown: Shown) -> Self {
        self.values.push(shown);
        self
    }
}

impl At<'_, '_> {
    /// Whether robustness makes the fault legal, so that it warns and is left as it is.
    pub fn is_legal(&self, report: &Report) -> bool {
        report
            .is_legal
            .unwrap_or(self.options.legal.contains(report.check))
    }

    /// Reports whenever control gets here.
    pub fn report(&mut self, report: Report) -> SiteId {
        let delivery = if report.check == Check::Printf {
            Delivery::Line
        } else {
            Delivery::Now
        };
        let (site, words) = self.lay_out(report);
        self.record(delivery, site, &words);
        site
    }

    /// Reports unless `valid` holds: at the invocation's exit, or here with `eager`.
    pub fn require(&mut self, valid: Id, mut report: Report) -> SiteId {
        if self.is_legal(&report) {
            report = report.warning().note(Message::LEGAL);
        }
        let kind = (report.check, report.message.severity);
        let (site, words) = self.lay_out(report);
        let number = self.uint(site.0);
        self.require_at(kind, valid, number, &words);
        site
    }

    /// Like [`require`](Self::require), and makes the report's instruction harmless unless `valid`
    /// holds. An instruction that an earlier check has already failed is not reported again.
    pub fn protect(&mut self, valid: Id, remedy: Remedy, report: Report) {
        let (inst, is_legal) = (report.inst, self.is_legal(&report));
        let earlier = self.valid_so_far(inst);
        let failed_earlier = self.not(earlier);
        let silent = self.or(valid, failed_earlier);
        self.require(silent, report);
        match is_legal {
            true => self.expected.push((inst, valid)),
            false => self.guard(inst, valid, remedy),
        }
    }

    /// Like [`require`](Self::require), for several wordings of the same values. Each
    /// headline with its VUID gets a site, and the number `choice` picks one at run time.
    pub fn require_one_of(
        &mut self,
        valid: Id,
        choice: Id,
        report: Report,
        wordings: impl IntoIterator<Item = (String, Option<impl Into<Text>>)>,
    ) {
        let kind = (report.check, report.message.severity);
        let (first, words) = self.lay_out_each(report, wordings);
        let site = self.add(first, choice);
        self.require_at(kind, valid, site, &words);
    }

    /// Like [`lay_out`](Self::lay_out), with a site for each wording. Gives the first one's number.
    pub fn lay_out_each(
        &mut self,
        report: Report,
        wordings: impl IntoIterator<Item = (String, Option<impl Into<Text>>)>,
    ) -> (Id, Words) {
        let (check, inst, first) = (report.check, report.inst, self.manifest.sites.len());
        let (shared, words) = self.lay_out_values(report);
        for (text, vuid) in wordings {
            let mut message = shared.clone();
            (message.text, message.vuid) = (text.into(), vuid.map(Into::into));
            self.site(check, inst, message);
        }
        (self.uint(first as u32), words)
    }

    /// Numbers the site, and gives the words of its values that are not constant.
    pub fn lay_out(&mut self, report: Report) -> (SiteId, Words) {
        let (check, inst) = (report.check, report.inst);
        let (message, words) = self.lay_out_values(report);
        (self.site(check, inst, message), words)
    }

    fn lay_out_values(&mut self, report: Report) -> (Message, Words) {
        let (mut message, values) = (report.message, report.values);
        let mut words = Words::new();
        let mut starts = SmallVec::<[((Id, u32), u32); 4]>::new();
        for Shown {
            name,
            id,
            ty,
            elements,
            components,
        } in values
        {
            let Some((own, own_components)) = record_type(&self.module, self.module.type_of(id))
            else {
                continue;
            };
            let count = components.unwrap_or(own_components) * own.words();
            let ty = ty.unwrap_or(own);
            let is_whole = self
                .module
                .scalar_of(id)
                .is_some_and(|scalar| scalar.width() >= 32);
            let earlier = starts
                .iter()
                .find(|(known, _)| *known == (id, count))
                .map(|&(_, start)| start);
            let mut value = match (self.module.constant(id).filter(|_| is_whole), earlier) {
                (Some(bits), _) => Value::constant(name, ty, bits),
                (None, Some(start)) => Value::recorded(name, ty, start),
                (None, None) if words.len() + count as usize > Report::MAX_WORDS => continue,
                (None, None) => {
                    let start = words.len() as u32;
                    starts.push(((id, count), start));
                    words.extend(self.words(id));
                    words.resize((start + count) as usize, self.uint(0));
                    Value::recorded(name, ty, start)
                }
            };
            value.components = Some(count / ty.words()).filter(|&components| components > 1);
            value.elements = elements;
            message.values.push(value);
        }
        (message, words)
    }
}
