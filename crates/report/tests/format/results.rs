//! What a host writes and a shader adds, the decoder reads back.

use proptest::{collection::vec, prelude::*, sample::Index};
use spv_instrument_report::{
    Capacity, Check, CommandKind, DecodeError, Decoded, Draw, Instruction, Line, Manifest, Message,
    ModuleUse, Severity, Site, Source, SourceFile, Stage, Value, ValueType, Writer, decode,
    is_clean,
    layout::{area, block, header, record, slot},
};

const SITES: u32 = 40;
const RECORD: u32 = record::WORDS as u32 + 1;

struct Host {
    manifest: Manifest,
    writer: Writer,
    words: Vec<u32>,
}

impl Host {
    fn with_room_for(records: u32) -> Self {
        let mut manifest = Manifest::new(7);
        let mut message = Message::new(Severity::Error, "index {index}");
        message
            .values
            .push(Value::recorded("index", ValueType::U32, 0));
        manifest.messages.push(message);
        // The check that also reads the draw block gives damage the most ways in.
        let site = |number| {
            Site::new(
                Check::VertexFetch,
                "main".into(),
                Instruction::new(number, "OpLoad"),
                0,
            )
        };
        manifest.sites.extend((0..SITES).map(site));
        let capacity = Capacity::new(400, records * RECORD, 0);
        let mut words = vec![u32::MAX; capacity.words() as usize];
        let writer = Writer::new(&mut words, capacity, 256).unwrap();
        Self {
            manifest,
            writer,
            words,
        }
    }

    /// Gives the block's dynamic offset.
    fn push(&mut self, index: u32) -> Option<u32> {
        let modules = [ModuleUse::new(&self.manifest, Stage::Vertex.slot())];
        self.writer.push(
            &mut self.words,
            &Draw::new(CommandKind::Draw, index, &modules),
        )
    }

    /// Does what the format asks of a vertex shader whose `site` fails.
    fn fire(&mut self, offset: u32, site: u32, value: u32) {
        let (words, start) = (&mut self.words, offset as usize / 4);
        let row = start + words[start + block::SLOTS] as usize;
        let (bits, hits) = (
            words[row + slot::BITS] + site / 32,
            words[row + slot::HITS] + site,
        );
        words[hits as usize] += 1;
        if words[bits as usize] & 1 << (site % 32) != 0 {
            return;
        }
        words[bits as usize] |= 1 << (site % 32);
        words[header::DIRTY] = 1;
        let field = |field| header::RECORDS + field;
        let used = words[field(area::USED)];
        if used + RECORD > words[field(area::CAPACITY)] {
            words[field(area::LOST)] += 1;
            return;
        }
        words[field(area::USED)] += RECORD;
        let (at, own) = (
            words[field(area::START)] + used,
            words[start + block::OWN_OFFSET],
        );
        words[at as usize..][..RECORD as usize]
            .copy_from_slice(&[RECORD, own, 0, site, 5, 6, 0, value]);
    }

    fn decode(&self) -> Result<Decoded, DecodeError> {
        decode(&self.words, |_| Some(&self.manifest))
    }

    /// Each finding's command, site, hits and message.
    fn findings(&self) -> Vec<String> {
        let findings = self.decode().unwrap().findings.into_iter();
        findings
            .map(|it| {
                format!(
                    "{} {} {:?} {}",
                    it.command.index, it.instruction.number, it.hits, it.message
                )
            })
            .collect()
    }
}

#[test]
fn each_site_is_reported_once_for_each_command() {
    let mut host = Host::with_room_for(8);
    let [first, second] = [0, 1].map(|index| host.push(index).unwrap());
    assert!(first % 256 == 0 && second % 256 == 0 && is_clean(&host.words));
    for (block, site, value) in [
        (second, 33, 1),
        (first, 33, 2),
        (first, 33, 3),
        (first, 0, 4),
    ] {
        host.fire(block, site, value);
    }
    let expected = [
        "0 33 Some(2) index 2",
        "0 0 Some(1) index 4",
        "1 33 Some(1) index 1",
    ];
    assert_eq!(host.findings(), expected);
    let decoded = host.decode().unwrap();
    assert_eq!(decoded.findings[0].invocation, Some(vec![5, 6]));
    assert!(decoded.notices.is_empty() && !is_clean(&host.words));
}

#[test]
fn a_full_record_area_keeps_the_sites_and_states_the_loss() {
    let mut host = Host::with_room_for(1);
    let block = host.push(0).unwrap();
    [7, 39, 2]
        .into_iter()
        .for_each(|site| host.fire(block, site, 9));
    let expected = [
        "0 7 Some(1) index 9",
        "0 2 Some(1) index ?",
        "0 39 Some(1) index ?",
    ];
    assert_eq!(host.findings(), expected);
    assert_eq!(host.decode().unwrap().notices[0].lost, Some(2));
}

#[test]
fn clearing_keeps_the_commands_and_restarting_forgets_them() {
    let mut host = Host::with_room_for(8);
    let fitted: Vec<_> = (0..).map_while(|index| host.push(index)).collect();
    assert_eq!(fitted.len(), 3);
    host.fire(fitted[2], 1, 2);
    host.writer.clear(&mut host.words).unwrap();
    assert!(is_clean(&host.words) && host.findings().is_empty());
    host.fire(fitted[2], 1, 3);
    assert_eq!(host.findings(), ["2 1 Some(1) index 3"]);

    host.writer.clear(&mut host.words).unwrap();
    host.writer.restart(&mut host.words).unwrap();
    assert_eq!(host.push(9), Some(fitted[0]));
    assert!(host.findings().is_empty());
}

#[test]
fn a_finding_does_not_copy_a_huge_source_line() {
    let mut host = Host::with_room_for(8);
    let text = format!("short;\n{}", "long;".repeat(10_000));
    host.manifest.sources = vec![SourceFile::new("a.vert".into(), text)];
    let block = host.push(0).unwrap();
    for line in [1, 2] {
        host.manifest.sites[line as usize].source = Some(Source::new("a.vert", line, 0));
        host.fire(block, line, 0);
    }
    let findings = host.decode().unwrap().findings.into_iter();
    let texts: Vec<_> = findings.map(|it| it.source.unwrap().text).collect();
    assert_eq!(texts, [Some("short;".to_owned()), None]);
}

#[test]
fn a_module_without_a_manifest_is_listed() {
    let mut host = Host::with_room_for(8);
    let block = host.push(0).unwrap();
    host.fire(block, 1, 2);
    let decoded = decode(&host.words, |_| None).unwrap();
    assert_eq!(decoded.unknown_modules, [host.manifest.hash.id()]);
    assert!(decoded.findings.is_empty() && decoded.notices.is_empty());
}

#[test]
fn another_file_a_later_format_and_a_cut_dump_are_told_apart() {
    let mut host = Host::with_room_for(8);
    host.words.pop();
    assert!(matches!(host.decode(), Err(DecodeError::Cut { .. })));
    host.words[header::VERSION] = 99;
    assert_eq!(host.decode().unwrap_err(), DecodeError::Format(99));
    host.words[header::MAGIC] = 0;
    assert_eq!(host.decode().unwrap_err(), DecodeError::NotResults);
}

#[test]
fn a_damaged_record_is_announced_and_its_site_survives() {
    for (field, value) in [
        (record::LENGTH, 2),
        (record::SITE, SITES),
        (record::BLOCK, 1),
    ] {
        let mut host = Host::with_room_for(8);
        let block = host.push(0).unwrap();
        host.fire(block, 1, 2);
        let start = host.words[header::RECORDS + area::START] as usize;
        host.words[start + field] = value;
        assert_eq!(host.findings(), ["0 1 Some(1) index ?"]);
        assert!(
            host.decode().unwrap().notices[0]
                .message
                .contains("damaged")
        );
    }
}

proptest! {
    #![proptest_config(super::seeded(2000))]

    #[test]
    fn a_damaged_buffer_is_refused_or_gives_only_known_sites(
        damage in vec((any::<Index>(), prop_oneof![0..500u32, u32::MAX - 9..=u32::MAX, any::<u32>()]), 1..5),
    ) {
        let mut host = Host::with_room_for(3);
        for index in 0..2 {
            let block = host.push(index).unwrap();
            host.fire(block, 1, 2);
            host.fire(block, 35, 3);
        }
        let in_use: Vec<_> = (0..host.words.len())
            .filter(|&at| host.words[at.saturating_sub(3)..=at].iter().any(|&word| word != 0))
            .collect();
        for (place, word) in damage {
            host.words[*place.get(&in_use)] = word;
        }
        for finding in host.decode().map(|decoded| decoded.findings).unwrap_or_default() {
            prop_assert!(finding.instruction.number < SITES);
            prop_assert!(Line::from(finding).to_text(false).contains("index"));
        }
        // The writer trusts only its own offsets.
        host.writer.clear(&mut host.words).unwrap();
        prop_assert!(is_clean(&host.words) && host.decode().is_ok());
    }
}
