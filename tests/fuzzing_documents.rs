//! Seeded mutation of good documents, against ymem's own readers. `YMEM_FUZZ_SECONDS` makes each test run for longer.
//!
//! A change to a zip or a compound file would only spoil its checksums and tables. So these are unpacked, one of their
//! parts is changed, and they are packed again.

use std::io::{Cursor, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use ymem_extract::Options;
use ymem_model::Problem;
use ymem_text::{Chunking, Outline, Syntax, passages};

use crate::documents::sample;

/// How many mutants of each seed a quick run reads.
const QUICK_ROUNDS: usize = 120;
/// As much as a reader has in the server's child process.
const STACK_BYTES: usize = 32 << 20;
/// Generous, since it only bounds how long a reader that hangs holds up the tests.
const PATIENCE: Duration = Duration::from_secs(300);

/// Numbers at the edges of the types and limits that the readers use.
const NUMBERS: &[&str] = &[
    "0",
    "1",
    "-1",
    "65",
    "1001",
    "16385",
    "65536",
    "2147483647",
    "-2147483648",
    "4294967295",
    "9223372036854775807",
    "18446744073709551615",
    "1e308",
    "NaN",
];

/// Text that means something to a decoder or to Markdown, in any format.
const TEXT_SPLINTERS: &[&str] =
    &["\n", "\r", "\t", " ", "\"", "|", "# ", "```", "- ", "库", "İ", "😀", "\u{feff}", "\u{3000}", "\u{ad}", "\0"];

type Parts = Vec<(String, Vec<u8>)>;

#[derive(Clone, Copy)]
enum Container {
    /// The file is its only part.
    None,
    Zip,
    CompoundFile,
}

/// A good document, taken apart.
#[derive(Clone)]
struct Seed {
    /// Its extension says how plain text is read.
    name: &'static str,
    container: Container,
    parts: Parts,
    /// Only the parts whose names hold one of these are changed.
    targets: &'static [&'static str],
}

impl Seed {
    fn plain(name: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name, container: Container::None, parts: vec![(String::new(), bytes.into())], targets: &[""] }
    }

    fn zip(name: &'static str, targets: &'static [&'static str]) -> Self {
        let mut archive = zip::ZipArchive::new(Cursor::new(sample(name))).unwrap();
        let names: Vec<String> = archive.file_names().flatten().map(Into::into).collect();
        let mut parts = Parts::new();
        for name in names {
            let mut bytes = Vec::new();
            archive.by_name(&name).unwrap().read_to_end(&mut bytes).unwrap();
            parts.push((name, bytes));
        }
        Self { name, container: Container::Zip, parts, targets }
    }

    fn compound_file(name: &'static str, targets: &'static [&'static str]) -> Self {
        let mut file = cfb::CompoundFile::open(Cursor::new(sample(name))).unwrap();
        let streams = file.walk().filter(|entry| entry.is_stream());
        let mut paths: Vec<String> = streams.map(|entry| entry.path().to_str().unwrap().to_owned()).collect();
        // These hold a large preview picture, which would only slow the packing.
        paths.retain(|path| !path.contains("SummaryInformation"));
        let mut parts = Parts::new();
        for path in paths {
            let mut bytes = Vec::new();
            file.open_stream(&path).unwrap().read_to_end(&mut bytes).unwrap();
            parts.push((path, bytes));
        }
        Self { name, container: Container::CompoundFile, parts, targets }
    }

    /// Changes one part, up to four times.
    fn mutant(&self, splinters: &[&str], rng: &mut Rng) -> Self {
        let mut mutant = self.clone();
        let target = self.targets[rng.usize(..self.targets.len())];
        let mut candidates: Vec<_> = mutant.parts.iter_mut().filter(|(name, _)| name.contains(target)).collect();
        assert!(!candidates.is_empty(), "{} has no part called {target}", self.name);
        let (_, bytes) = candidates.swap_remove(rng.usize(..candidates.len()));
        let is_binary = bytes.contains(&0);
        for _ in 0..rng.usize(1..=4) {
            if is_binary {
                mutate_binary(bytes, rng);
            } else {
                mutate_text(bytes, splinters, rng);
            }
        }
        mutant
    }

    fn packed(&self) -> Vec<u8> {
        match self.container {
            Container::None => self.parts[0].1.clone(),
            Container::Zip => {
                let options =
                    zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
                let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
                for (name, bytes) in &self.parts {
                    archive.start_file(name.as_str(), options).unwrap();
                    archive.write_all(bytes).unwrap();
                }
                archive.finish().unwrap().into_inner()
            }
            Container::CompoundFile => {
                let mut file =
                    cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
                for (path, bytes) in &self.parts {
                    file.create_storage_all(Path::new(path).parent().unwrap()).unwrap();
                    file.create_stream(path).unwrap().write_all(bytes).unwrap();
                }
                file.flush().unwrap();
                file.into_inner().into_inner()
            }
        }
    }
}

/// Mostly overwrites, since binary formats find their records by offset.
fn mutate_binary(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let start = rng.usize(..=bytes.len());
    let end = (start + rng.usize(1..=4)).min(bytes.len());
    match rng.u8(..20) {
        0 => bytes.truncate(start),
        1..5 => bytes[start..end].fill(0),
        5..9 => bytes[start..end].fill(0xff),
        _ => rng.fill(&mut bytes[start..end]),
    }
}

/// Mostly changes whole numbers and elements, since broken XML is refused before a reader sees it.
fn mutate_text(bytes: &mut Vec<u8>, splinters: &[&str], rng: &mut Rng) {
    let at = rng.usize(..=bytes.len());
    let piece = piece_after(bytes, at);
    let before_piece = piece.start..piece.start;
    let number = NUMBERS[rng.usize(..NUMBERS.len())];
    let (range, new) = match rng.u8(..24) {
        0 => (at..bytes.len(), Vec::new()),
        1 => (at..(at + 1).min(bytes.len()), vec![rng.u8(..)]),
        2..4 => (at..at, TEXT_SPLINTERS[rng.usize(..TEXT_SPLINTERS.len())].into()),
        4..8 => (number_after(bytes, at), number.into()),
        8..11 => (piece, Vec::new()),
        11..13 => (before_piece, bytes[piece].repeat(rng.usize(1..8))),
        13..15 => (before_piece, bytes[piece_after(bytes, rng.usize(..=bytes.len()))].to_vec()),
        _ => (before_piece, splinters[rng.usize(..splinters.len())].replace("NUMBER", number).into()),
    };
    bytes.splice(range, new);
}

/// The first position from `from` on whose byte is wanted, or else the end.
fn next(bytes: &[u8], from: usize, is_wanted: impl Fn(&u8) -> bool) -> usize {
    let from = from.min(bytes.len());
    bytes[from..].iter().position(is_wanted).map_or(bytes.len(), |offset| from + offset)
}

fn number_after(bytes: &[u8], at: usize) -> Range<usize> {
    let start = next(bytes, at, u8::is_ascii_digit);
    start..next(bytes, start, |byte| !byte.is_ascii_digit())
}

/// The next element of XML or HTML, control word of RTF, or line.
fn piece_after(bytes: &[u8], at: usize) -> Range<usize> {
    let starts_piece = |byte: &u8| b"<\\\n".contains(byte);
    let start = next(bytes, at, starts_piece);
    if bytes.get(start) != Some(&b'<') {
        return start..next(bytes, start + 1, starts_piece);
    }
    let tag_end = (next(bytes, start, |byte| *byte == b'>') + 1).min(bytes.len());
    let tag = &bytes[start..tag_end];
    if tag.starts_with(b"</") {
        // Taking a closing tag away or doubling it would only break the XML.
        return start..start;
    }
    let name = &tag[1..next(tag, 1, |byte| b" >".contains(byte))];
    let closing = [b"</", name, b">"].concat();
    match bytes[tag_end..].windows(closing.len()).position(|window| window == closing) {
        Some(offset) if !tag.ends_with(b"/>") => start..tag_end + offset + closing.len(),
        _ => start..tag_end,
    }
}

/// Reads a file as the server's child process does. A file that makes its reader panic or hang is kept, to look at.
fn read(name: &str, file: &[u8]) -> Result<String, Problem> {
    let (sender, receiver) = mpsc::channel();
    let options = Options::of(name, file, None);
    let copy = file.to_vec();
    let reader = move || {
        ymem_extract::list(&copy, &options);
        drop(sender.send(ymem_extract::extract(&copy, &options).map(|extracted| extracted.text)))
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(reader).unwrap();
    receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::write(&kept, file).unwrap();
        panic!("the reader panicked or hung on {}", kept.display())
    })
}

/// What became of one seed's mutants.
#[derive(Clone, Default, Debug)]
struct Tally {
    mutants: usize,
    with_text: usize,
    with_other_text: usize,
}

/// `splinters` are pieces of the seeds' format to put in, with any of `NUMBERS` in the place of `NUMBER`.
fn fuzz(seeds: &[Seed], splinters: &[&str]) {
    let seconds = std::env::var("YMEM_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let started = Instant::now();
    let mut rng = Rng::with_seed(seconds);
    let originals: Vec<String> = seeds.iter().map(|seed| read(seed.name, &seed.packed()).expect(seed.name)).collect();
    let mut tallies = vec![Tally::default(); seeds.len()];
    while tallies[0].mutants < QUICK_ROUNDS || started.elapsed().as_secs() < seconds {
        for (index, seed) in seeds.iter().enumerate() {
            let tally = &mut tallies[index];
            tally.mutants += 1;
            let file = seed.mutant(splinters, &mut rng).packed();
            let text = read(seed.name, &file).unwrap_or_default();
            if text.is_empty() {
                continue;
            }
            tally.with_text += 1;
            tally.with_other_text += usize::from(text != originals[index]);
            cut_into_passages(&text);
        }
    }
    for (seed, tally) in seeds.iter().zip(tallies) {
        println!("{}: {tally:?}", seed.name);
        assert!(tally.with_text * 3 > tally.mutants, "too few mutants of {} give text: {tally:?}", seed.name);
        assert!(tally.with_other_text > 0, "no change to {} reaches its reader: {tally:?}", seed.name);
    }
}

/// The server does this in its own process, so it must cope with whatever a reader gives.
fn cut_into_passages(text: &str) {
    let beginning = &text[..text.floor_char_boundary(20_000)];
    let outline = Outline::parse(beginning, Syntax::Extracted);
    let mut locate = outline.locator(beginning);
    for passage in passages(beginning, &outline, Chunking { size: 400, overlap: 40 }) {
        locate(&passage.bytes);
    }
}

const RTF: &str = r"{\rtf1\ansi\ansicpg936\deff0{\fonttbl{\f0\fcharset134 Song;}{\f1\fcharset204 Arial;}}
{\header Top}\pard\outlinelevel0 \'b1\'a8\'b8\'e6\par\pard\uc1\u24211? text{\footnote A note}\par
\pard\intbl a\cell b\cell\row\pard{\*\shpinst{\shptxt Box}}{\pict\bin2 ab}{\deleted old}\f1\'cf\emdash\par}";

#[test]
fn rtf() {
    let seeds = [Seed::plain("report.rtf", sample("report.rtf")), Seed::plain("short.rtf", RTF)];
    let splinters = [
        "{",
        "}",
        "}}}",
        r"\",
        r"\'",
        r"\'8",
        r"\*",
        r"\uNUMBER ",
        r"\u55357 ",
        r"\ucNUMBER ",
        r"\binNUMBER ",
        r"\fNUMBER ",
        r"\fcharsetNUMBER ",
        r"\ansicpgNUMBER ",
        r"\outlinelevelNUMBER ",
        r"\footnote ",
        r"{\annotation ",
        r"\intbl ",
        r"\cell ",
        r"\row ",
        r"\par ",
    ];
    fuzz(&seeds, &splinters);
}

const PAGE: &str = r#"<html><head><meta charset="gb2312"><title>值班表</title><script>hidden()</script></head><body>
<h1>Rota <ruby>東<rt>とう</rt></ruby></h1><p>高<b>可用</b>
集群<br><img alt="A chart"></p><ul><li>one<ol><li>two</li></ol></li></ul><pre>code<br>more</pre>
<table><caption>Who</caption><tr><th colspan="2">Name</th></tr><tr><td>甲</td><td>1</td></tr></table></body></html>"#;

#[test]
fn web_pages_and_epub() {
    let seeds = [
        Seed::plain("utf8.html", PAGE),
        Seed::plain("legacy.html", encoding_rs::GB18030.encode(PAGE).0),
        Seed::zip("report.epub", &["container.xml", ".opf", "section", "section"]),
    ];
    let nested = "<div><li>".repeat(150);
    let splinters = [
        "<table>",
        "<tr>",
        r#"<td colspan="NUMBER">x</td>"#,
        "<li>",
        "<pre>",
        "<h2>",
        "<b>",
        "<svg>",
        "<template>",
        "<title/>",
        "<br/>",
        "<!--",
        "&#NUMBER;",
        "&#12;",
        r#"<meta charset="utf-16"/>"#,
        r#"<item id="a" href="../../%ff/."/><itemref idref="a"/>"#,
        &nested,
    ];
    fuzz(&seeds, &splinters);
}

const MAIL: &str = "From: Ops <ops@example.com>\nTo: team: a@example.com, b@example.com;\nCc: c@example.com
Date: Tue, 4 Aug 2026 10:00:00 +0800\nSubject: =?gb2312?B?1rWw4LHt?=\nMIME-Version: 1.0
Content-Type: multipart/mixed; boundary=b\n
--b\nContent-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n<p>=E5=BA=93 one</p>
--b\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n6auY5Y+v55So6ZuG576k
--b\nContent-Type: application/pdf\nContent-Disposition: attachment; filename*=utf-8''%E5%BA%93.pdf\n\nx
--b\nContent-Type: message/rfc822\n\nSubject: Forwarded\nDate: 3 Aug 2026 09:00 GMT\n\nInner text
--b--\n";

fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// An Outlook message whose body is in the property with this id and type.
fn outlook_message(name: &'static str, property: &str, body: Vec<u8>) -> Seed {
    let mut table = vec![0; 32];
    // The time of sending, and the code page.
    for (tag, value) in [(0x0039_0040_u64, 134_300_000_000_000_000_u64), (0x3ffd_0003, 936)] {
        table.extend(tag.to_le_bytes());
        table.extend(value.to_le_bytes());
    }
    let parts = vec![
        ("/__properties_version1.0".to_owned(), table),
        ("/__substg1.0_0037001F".to_owned(), wide("值班表")),
        ("/__substg1.0_0C1A001E".to_owned(), b"\xd5\xc5\xc8\xfd\0".to_vec()),
        ("/__attach_version1.0_#00000000/__substg1.0_3707001F".to_owned(), wide("plan.pdf")),
        (format!("/__substg1.0_{property}"), body),
    ];
    Seed { name, container: Container::CompoundFile, parts, targets: &["properties", "substg", "substg1.0_10"] }
}

#[test]
fn mail_and_outlook() {
    // The example in Microsoft's specification of compressed RTF.
    let compressed = b"\x2d\0\0\0\x2b\0\0\0LZFu\xf1\xc5\xc7\xa7\x03\0\x0a\0rcpg125B2\x0a\xf3 hel\x09\0 bw\x05\xb0ld}\x0a\x80\x0f\xa0";
    let seeds = [
        Seed::plain("message.eml", MAIL),
        outlook_message("text.msg", "1000001F", wide("高可用集群\r\n\r\nSecond paragraph")),
        outlook_message("html.msg", "10130102", PAGE.into()),
        outlook_message("compressed.msg", "10090102", compressed.to_vec()),
        outlook_message("stored.msg", "10090102", stored_rtf(r"{\rtf1 Hello\par}")),
    ];
    let splinters = [
        "\n",
        "\n--b",
        "\n--b--",
        "\nContent-Type: message/rfc822\n",
        "\nContent-Type: multipart/alternative; boundary=b",
        "\nContent-Type: text/html; charset=utf-16",
        "\nContent-Transfer-Encoding: base64",
        "\nDate: NUMBER Aug NUMBER NUMBER:00 +NUMBER",
        "\nSubject: =?utf-8?Q?=NUMBER?=",
        "\nTo: <",
    ];
    fuzz(&seeds, &splinters);
}

/// RTF under the header that Outlook gives it when it is not compressed.
fn stored_rtf(rtf: &str) -> Vec<u8> {
    let size = rtf.len() as u32;
    let header = [(size + 12).to_le_bytes(), size.to_le_bytes(), *b"MELA", [0; 4]];
    [header.as_flattened(), rtf.as_bytes()].concat()
}

#[test]
fn open_document() {
    let seeds = [
        Seed::zip("report.odt", &["content.xml", "content.xml", "styles.xml"]),
        Seed::zip("budget.ods", &["content.xml"]),
        Seed::zip("talk.odp", &["content.xml"]),
        Seed::plain("flat.odt", sample("report.fodt")),
        Seed::plain("flat.ods", sample("budget.fods")),
        Seed::plain("flat.odp", sample("talk.fodp")),
    ];
    // The readers go by local names, so these need no prefixes.
    let splinters = [
        r#"<table-cell number-columns-repeated="NUMBER"/>"#,
        r#"<table-cell number-columns-repeated="NUMBER"><p>x</p></table-cell>"#,
        r#"<table-row number-rows-repeated="NUMBER"/>"#,
        r#"<table-row number-rows-repeated="NUMBER"><table-cell><p>x</p></table-cell></table-row>"#,
        "<table><table-row><table-cell><p>x</p></table-cell></table-row></table>",
        r#"<h outline-level="NUMBER">x</h>"#,
        "<list><list-item><list><p>x</p></list></list-item></list>",
        "<note><p>x<annotation><p>y</p></annotation></p></note>",
        r#"<page><frame class="title"/><notes/></page>"#,
        "<body><spreadsheet><table/></spreadsheet></body>",
        "<line-break/>",
    ];
    fuzz(&seeds, &splinters);
}

const EXCEL_2003: &str = r#"<?xml version="1.0"?><Workbook><Worksheet Name="Budget"><Table>
<Row><Cell MergeAcross="1"><Data>Item</Data></Cell><Cell><Data>Sum</Data></Cell></Row>
<Row Index="4"><Cell Index="2"><Data>防火墙</Data><Comment><Data>Net</Data></Comment></Cell></Row>
<Row><Cell><Data>Total</Data></Cell><Cell><Data>500</Data></Cell></Row></Table></Worksheet></Workbook>"#;

#[test]
fn spreadsheets() {
    let seeds = [
        Seed::plain("comma.csv", "Title\n\n名称,数量,\n\"螺丝, \"\"大\"\"\n号\",12,\n\n防火墙,3,a|b\n"),
        Seed::plain("declared.csv", "\u{feff}sep=;\r\n;名称;数量\r\n;防火墙;3\r\n"),
        Seed::plain("excel-2003.xls", EXCEL_2003),
        Seed::zip("budget.xlsx", &["sheet2.xml", "styles.xml", "sharedStrings.xml", "comments", "xl/workbook.xml"]),
        Seed::compound_file("budget.xls", &["Workbook"]),
    ];
    let splinters = [
        ",,,",
        "\n\n\n\n\n\n\n\n\n\n",
        "\nsep=\"",
        r#"<Row Index="NUMBER"><Cell><Data>x</Data></Cell></Row>"#,
        r#"<Cell Index="NUMBER" MergeAcross="NUMBER"><Data>x</Data></Cell>"#,
        r#"<row r="NUMBER"><c r="XFDNUMBER"><v>1</v></c></row>"#,
        r#"<c s="1"><v>NUMBER</v></c><c s="2"><v>NUMBER</v></c><c s="3"><v>NUMBER</v></c>"#,
        r#"<numFmt numFmtId="165" formatCode="[h]:mm:ss.000;# ?/NUMBER;0.0E+00"/>"#,
        r#"<xf numFmtId="46"/><xf numFmtId="12"/><xf numFmtId="NUMBER"/>"#,
    ];
    fuzz(&seeds, &splinters);
}

const WORD_2003: &str = r#"<?xml version="1.0"?><wordDocument><body>
<p><r><t>年度</t></r><r><t>报告 2026</t></r></p><p><r><t>The walrus approved.</t></r></p></body></wordDocument>"#;

#[test]
fn word_and_powerpoint() {
    let seeds = [
        Seed::plain("word-2003.doc", WORD_2003),
        Seed::zip("report.docx", &["word/document.xml", "word/document.xml", "footnotes.xml", "styles.xml"]),
        Seed::zip("talk.pptx", &["slides/slide", "notesSlides/notes", "ppt/presentation.xml"]),
        Seed::compound_file("report.doc", &["WordDocument", "Table"]),
        Seed::compound_file("talk.ppt", &["PowerPoint Document"]),
    ];
    let splinters = [
        "<p><t>x</t></p>",
        r#"<w:gridSpan w:val="NUMBER"/>"#,
        r#"<w:outlineLvl w:val="NUMBER"/>"#,
        r#"<w:numPr><w:ilvl w:val="NUMBER"/><w:numId w:val="1"/></w:numPr>"#,
        "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>x</w:t></w:r></w:p></w:tc></w:tr></w:tbl>",
        "<w:br/>",
        r#"<a:p><a:pPr lvl="NUMBER"><a:buChar char="-"/></a:pPr><a:r><a:t>x</a:t></a:r></a:p>"#,
    ];
    fuzz(&seeds, &splinters);
}

#[test]
fn numbers_changes_and_merged_cells() {
    let seeds = [
        Seed::zip("marks.docx", &["document.xml", "document.xml", "numbering.xml", "styles.xml"]),
        Seed::zip("marks.pptx", &["slides/slide1.xml"]),
        Seed::compound_file("marks.doc", &["WordDocument", "Table"]),
    ];
    let splinters = [
        r#"<w:tcPr><w:gridSpan w:val="NUMBER"/><w:vMerge/></w:tcPr>"#,
        r#"<w:pPr><w:numPr><w:ilvl w:val="NUMBER"/><w:numId w:val="1"/></w:numPr></w:pPr>"#,
        r#"<w:r><w:fldChar w:fldCharType="begin"/><w:instrText>EQ \f(\o(</w:instrText></w:r>"#,
        r#"<w:r><w:fldChar w:fldCharType="end"/></w:r>"#,
        r#"<w:start w:val="NUMBER"/>"#,
        r#"<tc gridSpan="NUMBER" rowSpan="NUMBER"/>"#,
        r#"<pPr lvl="NUMBER"><buAutoNum startAt="NUMBER"/></pPr>"#,
    ];
    fuzz(&seeds, &splinters);
}

#[test]
fn the_layout_of_pages() {
    let seeds = [Seed::plain("ledger.pdf", crate::pages::ledger())];
    let splinters = [
        " NUMBER NUMBER m NUMBER 700 l S ",
        " 50 NUMBER 200 NUMBER re S ",
        " NUMBER 0 0 NUMBER 0 0 cm ",
        " 0 1 -1 0 600 0 cm ",
        " NUMBER Tc NUMBER Ts ",
        " /Span <</ActualText ()>> BDC ",
        " EMC ",
    ];
    fuzz(&seeds, &splinters);
}
