//! What a person sees in a document is what its text says, in each format. `fixtures/documents/generate` has
//! LibreOffice write the `marks` files.

use encoding_rs::{BIG5, GB18030, WINDOWS_1251};

use crate::documents::{compound_file, sample, zip};
use crate::readers::{read, xlsx};

const LIMITS: &str =
    "| Site | Limit Hotel | Limit Meals |\n|---|---|---|\n| North | 510 | 95 |\n| North | 410 | 85 |\n";

#[track_caller]
pub fn assert_reads(name: &str, file: impl AsRef<[u8]>, pieces: &[&str]) -> String {
    let text = read(name, file).unwrap();
    for piece in pieces {
        assert!(text.contains(piece), "{name} lacks {piece:?}:\n{text}");
    }
    text
}

#[test]
fn word_processors_show_marks_numbers_changes_and_merged_cells() {
    for name in ["marks.docx", "marks.doc", "marks.rtf", "marks.odt", "marks.fodt"] {
        let pieces = [
            "# Terms of hire\n",
            "is ~~760~~690 a week",
            "10^4 litres",
            "25 μm",
            "within five days.\n\n> Tracked change by Ann: deleted \"nine\", inserted \"five\"\n",
            "is due.\n\n<!-- hidden text left out -->\n",
            // LibreOffice does not save the state of a box in RTF.
            if name == "marks.rtf" { "Delivered" } else { "☒Insured ☐Delivered" },
            "货到歙县验收",
            "第二条 妥善保管",
            "(b) Keep it locked",
            LIMITS,
        ];
        assert!(!assert_reads(name, sample(name), &pieces).contains("anyway"), "{name}");
    }
}

#[test]
fn tick_boxes_are_read_from_rtf() {
    let field = |result: u8| {
        format!(r"{{\field{{\*\fldinst FORMCHECKBOX{{\*\formfield{{\fftype1\ffres{result}}}}}}}{{\fldrslt}}}}")
    };
    assert_reads("a.rtf", format!(r"{{\rtf1 {}Yes {}No}}", field(1), field(25)), &["☒Yes ☐No"]);
}

#[test]
fn a_pdf_shows_marks_and_merged_cells() {
    assert_reads("marks.pdf", sample("marks.pdf"), &["# Terms of hire\n", "is ~~760~~690 a", "10^4 litres", LIMITS]);
}

#[test]
fn sheets_show_titles_headers_of_two_rows_and_what_is_hidden_or_struck() {
    for name in ["marks.xlsx", "marks.xls", "marks.ods", "marks.fods"] {
        let pieces = [
            &format!("Travel limits\n\n<!-- row 3 -->\n{LIMITS}"),
            "| <!-- hidden row --> West | 310 | 75 |\n| ~~East~~ | ~~760~~690 | 10^4 |\n",
            "## Old (hidden)\n\n<!-- hidden sheet -->\n",
        ];
        assert_reads(name, sample(name), &pieces);
    }
}

#[test]
fn slides_show_marks_numbers_and_that_they_are_hidden() {
    for name in ["marks.pptx", "marks.odp"] {
        let pieces = ["~~760~~690 for 10^4 litres", "1. Drain\n2. Rinse\n", LIMITS, "<!-- hidden slide -->\n\nWalrus"];
        assert_reads(name, sample(name), &pieces);
    }
}

/// A Word file with this body, and with a link `x` to the part `linked`.
fn docx(body: &str, linked: &[u8]) -> Vec<u8> {
    let document = format!(r#"<document xmlns:r="urn:relationships"><body>{body}</body></document>"#);
    let links = br#"<Relationships><Relationship Id="x" Type="t" Target="linked"/></Relationships>"#;
    zip(&[
        ("word/document.xml", document.as_bytes(), 1),
        ("word/_rels/document.xml.rels", links, 1),
        ("word/linked", linked, 1),
    ])
}

#[test]
fn equations_keep_their_structure() {
    let run = |text: &str| format!("<r><t>{text}</t></r>");
    let fraction = format!("<f><num>{}</num><den>{}</den></f>", run("a+b"), run("8"));
    let power = format!("<sSup><e>{}</e><sup>{}</sup></sSup>", run("x"), run("2"));
    assert_reads(
        "a.docx",
        docx(&format!("<p><oMath>{}{fraction}{power}</oMath></p>", run("1")), b""),
        &["1 (a+b)/8 x^2"],
    );
    assert_reads("a.html", "<p>1<math><mfrac><mn>5</mn><mn>8</mn></mfrac></math>in", &["1 5/8 in"]);
    assert_reads("a.rtf", r"{\rtf1 1{\mmath{\*\moMath{\mf{\mnum{\mr 5}}{\mden{\mr 8}}}}}in}", &["1 5/8 in"]);
    assert_reads("a.rtf", r"{\rtf1 1{\field{\*\fldinst EQ \\f(5,8)}{\fldrslt}}in}", &["1 5/8 in"]);
}

#[test]
fn charts_diagrams_and_embedded_pages_are_read() {
    let points =
        |values: [&str; 2]| format!(r#"<pt idx="0"><v>{}</v></pt><pt idx="1"><v>{}</v></pt>"#, values[0], values[1]);
    let chart = format!(
        "<chartSpace><title><p><t>Share</t></p></title><ser><tx><v>2026</v></tx><cat>{}</cat>\
         <val><formatCode>0%</formatCode>{}</val></ser></chartSpace>",
        points(["Coast", "Hills"]),
        points(["0.25", "0.75"])
    );
    let drawing = |element: &str| format!("<p><r><drawing>{element}</drawing></r></p>");
    assert_reads(
        "a.docx",
        docx(&drawing(r#"<chart r:id="x"/>"#), chart.as_bytes()),
        &["> Chart: Share", "| Hills | 75% |"],
    );
    assert_reads("a.docx", docx(&drawing(r#"<relIds r:dm="x"/>"#), b"<d><p><t>Plan</t></p></d>"), &["- Plan"]);
    assert_reads(
        "a.docx",
        docx(r#"<altChunk r:id="x"/>"#, b"<html><h2>Annex</h2><s>old</s>"),
        &["## Annex\n\n~~old~~"],
    );
}

#[test]
fn a_formula_that_was_never_worked_out_is_shown() {
    let sheet =
        |cells: &str| xlsx(&format!(r#"<worksheet><sheetData><row r="1">{cells}</row></sheetData></worksheet>"#));
    let placeholder = r#"<c r="A1"><f>C1*D1</f><v>0</v></c>"#;
    assert_reads("a.xlsx", sheet(&format!(r#"{placeholder}<c r="B1"><f>C1+1</f></c>"#)), &["| =C1*D1 | =C1+1 |"]);
    assert_reads("a.xlsx", sheet(&format!(r#"{placeholder}<c r="B1"><f>C1+1</f><v>1</v></c>"#)), &["| 0 | 1 |"]);
}

#[test]
fn web_pages_show_marks_numbers_controls_and_merged_cells() {
    let page = r#"<style>.was { text-decoration: line-through }</style>
        <p><span class="was">760</span>690, 10<sup>4</sup>, 25 <font face="Symbol">m</font>m
        <p><input type="checkbox" checked>Insured<span hidden>Ask anyway</span>
        <ol start="7" type="i"><li>Drain<li>Rinse</ol><svg><text>Intake</text></svg>
        <table><tr><th rowspan="2">Site<th colspan="2">Limit<tr><th>Hotel<th>Meals
        <tr><td rowspan="2">North<td>510<td>95<tr><td>410<td>85</table>"#;
    let pieces = ["~~760~~690, 10^4, 25 μm", "☒ Insured\n\n> Hidden: Ask anyway", "viii. Rinse", "Intake", LIMITS];
    assert_reads("a.html", page, &pieces);
}

#[test]
fn delimited_files_keep_their_cells() {
    assert_reads(
        "a.csv",
        "Stock\nBy: Ann,On: Monday\nItem,Count,Bin\nNut,4,A\n",
        &["<!-- row 3 -->\n| Item | Count | Bin |"],
    );
    assert_reads("a.csv", "Teil;Preis, alt;Preis, neu\nMutter;1,50;2,75\n", &["| Mutter | 1,50 | 2,75 |"]);
    assert_reads("a.tsv", "Item\tCount\n\"Big nut\t4\nBolt\t5\n", &["| \"Big nut | 4 |\n| Bolt | 5 |"]);
    assert_reads(
        "a.csv",
        ",May,,June,\nSite,Plan,Real,Plan,Real\nNorth,1,2,3,4\n",
        &["| May Plan | May Real | June Plan |"],
    );
}

#[test]
fn rtf_in_a_western_font_may_hold_chinese_or_accents() {
    let file = r"{\rtf1\ansicpg936{\fonttbl{\f0\fcharset0 Arial;}}\f0 \'b1\'a8\'b8\'e6\par caf\'e9s\par}";
    assert_reads("a.rtf", file, &["报告\n\ncafés"]);
}

#[test]
fn mail_is_read_whatever_its_label_says() {
    let simplified = "请各部门在周五之前提交下个月的值班安排表";
    let traditional = "請各部門在週五之前提交下個月的值班安排表";
    for (text, encoding) in [(simplified, GB18030), (traditional, BIG5)] {
        for label in ["", "; charset=us-ascii", "; charset=iso-8859-1", "; charset=utf-8", "; charset=gb2312"] {
            let mail = format!("Subject: {text}\nContent-Type: text/plain{label}\n\n{text}。\n");
            assert_reads("a.eml", encoding.encode(&mail).0, &[&format!("# {text}\n\n{text}。")]);
        }
    }
    let wide: Vec<u8> = "\u{feff}Subject: 值班\n\n周五".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_reads("a.eml", wide, &["# 值班\n\n周五"]);

    assert_reads("a.eml", "Subject: =?utf-8?B?5YC85w==?=\n =?utf-8?Q?=8F=AD?=\n\nx", &["# 值班\n"]);

    // The table has a header of 32 bytes, and then the message's code page.
    let table = [&[0; 32][..], &0x3ffd_0003_u64.to_le_bytes(), &1251_u64.to_le_bytes()].concat();
    let body = WINDOWS_1251.encode("Да").0.into_owned();
    assert_reads(
        "a.msg",
        compound_file(&[("__properties_version1.0", table), ("__substg1.0_1000001E", body)]),
        &["Да"],
    );
}

#[test]
fn mail_that_is_cut_short_flowed_signed_or_an_invitation_is_read() {
    let parts = |part: &str| format!("Subject: S\nContent-Type: multipart/mixed; boundary=b\n\n--b\n{part}");
    assert_reads("a.eml", parts("Content-Transfer-Encoding: base64\n\nd2FscnVz\n"), &["walrus"]);
    let flowed = "Content-Type: text/plain; format=flowed; delsp=yes\n\nwal \nrus\nokapi\n--b--";
    assert_reads("a.eml", parts(flowed), &["walrus\nokapi"]);
    let event =
        "Content-Type: text/calendar\n\nBEGIN:VEVENT\nDTSTART:20260804T093000Z\nLOCATION:Room 4\\, ea\n st\n--b--";
    assert_reads("a.eml", parts(event), &["Starts: 2026-08-04 09:30 UTC\nPlace: Room 4, east"]);

    // Signed data with lengths that are not given, and its content in two pieces.
    let head = b"Content-Type: application/pkcs7-mime\n\n\x30\x80\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02";
    let signed =
        b"\xa0\x80\x30\x80\x02\x01\x01\x31\x00\x30\x80\x06\x01\x01\xa0\x80\x24\x80\x04\x09A: b\n\nwal\x04\x03rus";
    assert_reads("a.eml", [&head[..], signed, &[0; 12]].concat(), &["walrus"]);
}

#[test]
fn diagrams_notebooks_and_subtitles_are_read() {
    let cells = r#"<mxCell id="a" value="&lt;b&gt;Order&lt;/b&gt;" style="html=1"/><mxCell id="b" value="Ship"/>
        <mxCell edge="1" source="a" target="b" value="paid"/>"#;
    let flow = format!(r#"<mxfile><diagram name="Flow">{cells}</diagram></mxfile>"#);
    assert_reads("a.drawio", flow, &["## Flow", "- Order → Ship: paid"]);
    assert_reads("a.drawio", "<mxfile><diagram>s8mtcE7NyVEoS8wpTbVVCk/MKSotVtK3AwA=</diagram></mxfile>", &["Walrus"]);
    let topics = r#"[{"rootTopic":{"title":"Launch","children":{"attached":[{"title":"Budget"}]}}}]"#;
    assert_reads("a.xmind", zip(&[("content.json", topics.as_bytes(), 1)]), &["# Launch\n\n- Budget"]);
    let pages = br#"<Pages xmlns:r="urn:relationships"><Page Name="Plant"><Rel r:id="x"/></Page></Pages>"#;
    let links = br#"<Relationships><Relationship Id="x" Type="t" Target="1.xml"/></Relationships>"#;
    let visio = [
        ("visio/pages/pages.xml", &pages[..], 1),
        ("visio/pages/_rels/pages.xml.rels", links, 1),
        ("visio/pages/1.xml", b"<Shape><Text><cp/>Boiler</Text></Shape>", 1),
    ];
    assert_reads("a.vsdx", zip(&visio), &["<!-- page 1 -->\n## Plant\n\nBoiler"]);
    assert_reads(
        "a.canvas",
        r##"{"nodes":[{"y":9,"text":"Later"},{"y":1,"text":"# \u8ba1\u5212"}]}"##,
        &["# 计划\n\nLater"],
    );
    let notebook = r#"{"cells":[{"cell_type":"code","source":["x = 1\n","x"],
        "outputs":[{"data":{"text/plain":["1"],"image/png":"AAAA"}}]}]}"#;
    assert_eq!(read("a.ipynb", notebook).unwrap(), "```\nx = 1\nx\n```\n\n```\n1\n```\n");
    let cell = "3% (data: World Bank) ![a](data:image/png;base64,AAAA) and ![b](data:image/png;base64,AAAA).";
    let notebook = format!(r#"{{"cells":[{{"cell_type":"markdown","source":"{cell}"}}]}}"#);
    assert_eq!(read("a.ipynb", notebook).unwrap(), "3% (data: World Bank) ![a] and ![b].\n");
    let cues = "1\n00:00:01,000 --> 00:00:02,000\n<i>Close the</i>\n\n2\n00:00:02,000 --> 00:00:03,000\nmain valve.\n";
    assert_eq!(read("a.srt", cues).unwrap(), "[00:00:01] Close the main valve.\n");
}

#[test]
fn ofd_is_laid_out_by_position() {
    let text = |x: u32, y: u32, text: &str| {
        format!(
            r#"<TextObject Boundary="{x} {y} 40 5" Size="4"><TextCode X="0" Y="4" DeltaX="g 9 4">{text}</TextCode></TextObject>"#
        )
    };
    let page = [text(90, 60, "三十"), text(20, 50, "品名"), text(20, 60, "沙袋"), text(90, 50, "数量")].concat();
    let file = zip(&[
        ("OFD.xml", b"<OFD><DocRoot>Doc/Document.xml</DocRoot></OFD>", 1),
        ("Doc/Document.xml", br#"<Document><Page BaseLoc="1.xml"/></Document>"#, 1),
        ("Doc/1.xml", format!("<Page>{page}</Page>").as_bytes(), 1),
    ]);
    assert_reads("a.ofd", file, &["<!-- page 1 -->\n| 品名 | 数量 |\n|---|---|\n| 沙袋 | 三十 |"]);
}

fn biff(records: &[(u16, Vec<u8>)]) -> Vec<u8> {
    let record = |(kind, content): &(u16, Vec<u8>)| {
        [&kind.to_le_bytes()[..], &(content.len() as u16).to_le_bytes(), content].concat()
    };
    records.iter().flat_map(record).collect()
}

#[test]
fn excel_4_applies_its_number_formats() {
    let format = |code: &str| (0x041e, [&[0, 0, code.len() as u8], code.as_bytes()].concat());
    let style = |format: u8| (0x0443, [&[0, format], &[0; 10][..]].concat());
    let number = |column: u8, value: f64| (0x0203, [&[0, 0, column, 0, column, 0][..], &value.to_le_bytes()].concat());
    let records = [(0x0409, vec![0, 0, 16, 0, 0, 0]), format("General"), format("0.0%"), style(0), style(1)];
    let file = biff(&[&records[..], &[number(0, 0.5), number(1, 0.256), (0x000a, vec![])]].concat());
    assert_reads("a.xls", file, &["| 0.5 | 25.6% |"]);
}

#[test]
fn charts_and_sheets_that_are_embedded_in_a_ppt_file_are_read() {
    let label = |row: u8, column: u8, text: &str| {
        (0x0204, [&[row, 0, column, 0, 0, 0, 0, text.len() as u8, 0], text.as_bytes()].concat())
    };
    let number = (0x0003, [&[1, 0, 1, 0, 0, 0, 0][..], &20.5f64.to_le_bytes()].concat());
    let begin = (0x0809, vec![0x80, 6, 5, 0]);
    let graph = biff(&[begin.clone(), (0x000a, vec![]), begin, label(0, 1, "May"), label(1, 0, "East"), number]);
    let objects = [
        (compound_file(&[("Workbook", graph)]), "|  | May |\n|---|---|\n| East | 20.5 |"),
        (compound_file(&[("Package", sample("marks.xlsx"))]), LIMITS),
        (sample("marks.xls"), LIMITS),
    ];
    for (object, shown) in objects {
        assert_reads("a.ppt", ppt_with(&object), &[shown]);
    }
}

/// A deck of one slide, on which `object` is embedded.
fn ppt_with(object: &[u8]) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let record =
        |head: u32, kind: u32, content: &[u8]| [&words(&[kind << 16 | head, content.len() as u32]), content].concat();
    let objects = record(15, 1033, &record(15, 4044, &record(1, 4035, &words(&[1, 0, 9, 0, 3, 0]))));
    let slides = record(15, 4080, &record(0, 1011, &words(&[2, 0, 0, 256, 0])));
    let title = [record(0, 3999, &words(&[0])), record(0, 4008, b"Sales")].concat();
    let parts = [
        record(15, 1000, &[objects, slides].concat()),
        record(15, 1006, &[title, record(0, 3009, &words(&[9]))].concat()),
        record(0, 4113, object),
    ];
    let offsets = [0, parts[0].len(), parts[0].len() + parts[1].len()].map(|offset| offset as u32);
    let directory = record(0, 6002, &words(&[&[3 << 20 | 1], &offsets[..]].concat()));
    let edit = record(0, 4085, &words(&[256, 0x0300_0000, 0, parts.concat().len() as u32, 1, 4, 1]));
    compound_file(&[("PowerPoint Document", [parts.concat(), directory, edit].concat())])
}

#[test]
fn an_attachment_without_a_name_is_named_after_its_type() {
    let part = |kind: &str, shown: &str| format!("--b\nContent-Type: {kind}\nContent-Disposition: {shown}\n\nx\n");
    let parts = [part("application/rtf", "attachment"), part("audio/x-odd", "attachment"), part("image/png", "inline")];
    let mail = format!("Subject: Quote\nContent-Type: multipart/mixed; boundary=b\n\n{}--b--\n", parts.concat());
    let text = assert_reads("a.eml", mail, &["attachment.rtf", "attachment.bin"]);
    assert_eq!(text.matches("attachment.").count(), 2);
}
