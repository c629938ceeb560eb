//! One SELECT over a sheet, a CSV file or a document's table.

use serde_json::{Value, json};

use crate::documents::{site_with, zip};
use crate::harness::{Server, Site, each};

fn ask(server: &Server, path: &str, sql: &str) -> Value {
    server.call("query-table", json!({ "source": "n", "path": path, "sql": sql }))
}

fn codes(reply: &Value) -> Vec<String> {
    each(&reply["notice_details"], "code")
}

const SHEETS: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";

/// A workbook whose cells have the style of their column: none, `#,##0`, `0%` and `mmm-yy`.
fn workbook(rows: &[Vec<Value>], merged: &[&str]) -> Vec<u8> {
    let cell = |row: usize, (column, value): (usize, &Value)| {
        let place = format!("{}{row}", char::from(b'A' + column as u8));
        match value {
            Value::Null => String::new(),
            Value::String(text) => format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#),
            number => format!(r#"<c r="{place}" s="{column}"><v>{number}</v></c>"#),
        }
    };
    let row = |(row, cells): (usize, &Vec<Value>)| {
        format!(r#"<row r="{row}">{}</row>"#, cells.iter().enumerate().map(|own| cell(row, own)).collect::<String>())
    };
    let rows: String = (1..).zip(rows).map(row).collect();
    let merged: String = merged.iter().map(|range| format!(r#"<mergeCell ref="{range}"/>"#)).collect();
    let sheet = format!(
        r#"<worksheet xmlns="{SHEETS}"><sheetData>{rows}</sheetData><mergeCells>{merged}</mergeCells></worksheet>"#
    );
    let formats: String = [0, 3, 9, 17].map(|id| format!(r#"<xf numFmtId="{id}"/>"#)).concat();
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{kinds}/{kind}" Target="{target}"/>"#)
    };
    let links = |links: &[String]| format!("<Relationships>{}</Relationships>", links.concat());
    let main = format!(
        r#"<workbook xmlns:r="{kinds}"><sheets><sheet name="Costs" sheetId="1" r:id="a"/></sheets></workbook>"#
    );
    let main_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml";
    let types = format!(r#"<Types><Override PartName="/xl/workbook.xml" ContentType="{main_type}"/></Types>"#);
    zip(&[
        ("[Content_Types].xml", types.as_bytes(), 1),
        ("_rels/.rels", links(&[link("a", "officeDocument", "xl/workbook.xml")]).as_bytes(), 1),
        ("xl/workbook.xml", main.as_bytes(), 1),
        (
            "xl/_rels/workbook.xml.rels",
            links(&[link("a", "worksheet", "sheet.xml"), link("b", "styles", "styles.xml")]).as_bytes(),
            1,
        ),
        ("xl/styles.xml", format!("<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>").as_bytes(), 1),
        ("xl/sheet.xml", sheet.as_bytes(), 1),
    ])
}

fn rows(table: Value) -> Vec<Vec<Value>> {
    serde_json::from_value(table).unwrap()
}

#[test]
fn a_sum_takes_true_values_counts_a_merged_number_once_and_leaves_totals_out() {
    let sheet = json!([
        ["Costs in 2026"],
        ["Supplier", "Amount", "Tax", "Day"],
        ["Alder", 1200.4, 0.125, 46238],
        ["Total Logistics", 300.4, 0.125, 46239],
        ["Birch", null, 0.06, 46270],
        ["Alder subtotal", 1500.8],
        ["Birch", "TBD", 0.06, 46271],
        ["Cedar", 99.4, 0.06, 46272],
        ["合 计", 1600.2],
    ]);
    let site = site_with(&[]);
    site.write("n/costs.xlsx", workbook(&rows(sheet), &["B4:B5"]));
    let server = site.serve();
    assert!(server.document("n", "costs.xlsx")["content"].as_str().unwrap().contains("| Birch | 300 | 6% | Sep-26 |"));

    let sum = ask(&server, "costs.xlsx", "SELECT SUM(Amount), MAX(amount), SUM(Tax), MIN(Day), COUNT(*) FROM t");
    assert_eq!(sum["rows"], json!([[1600.2, 1200.4, 0.43, "2026-08-04", 5]]));
    assert_eq!(codes(&sum), ["total_rows", "other_values", "merged_once"]);
    assert_eq!(sum["notice_details"][0], json!({ "code": "total_rows", "rows": [6, 9], "count": 2, "left_out": true }));
    assert_eq!(
        ask(&server, "costs.xlsx", "SELECT _row, Amount FROM t WHERE _total")["rows"],
        json!([[6, 1500.8], [9, 1600.2]])
    );
    assert_eq!(
        ask(&server, "costs.xlsx", "SELECT Supplier FROM t WHERE Day >= '2026-09-06'")["rows"],
        json!([["Birch"], ["Cedar"]])
    );

    let listed =
        server.call("query-table", json!({ "source": "n", "path": "costs.xlsx", "limit": 1 }))["sheets"][0].take();
    assert_eq!((&listed["sheet"], &listed["total_rows"]), (&json!("Costs"), &json!(7)));
    assert_eq!(listed["types"], json!(["text", "number", "number", "date", "number"]));
    assert_eq!(listed["rows"], json!([["Alder", 1200.4, 0.125, "2026-08-04", 3]]));
    assert_eq!(
        site.ymem(&["query-table", "n", "costs.xlsx", "SELECT MIN(Tax) AS least FROM t"]).ok().stdout,
        "least\n0.06\n"
    );
}

#[test]
fn the_tables_of_every_format_give_the_same_sums() {
    let names = ["marks.xlsx", "marks.xls", "marks.ods", "marks.docx", "marks.odt", "marks.pdf"];
    let site = site_with(&names);
    let server = site.serve();
    for name in names {
        let sum = ask(&server, name, r#"SELECT SUM("Limit Hotel") FROM t WHERE Site = 'north'"#);
        assert_eq!(sum["rows"], json!([[920]]), "{name}");
    }
    let struck = ask(&server, "marks.xlsx", r#"SELECT "Limit Hotel" FROM t WHERE Site LIKE '%East%'"#);
    assert_eq!(struck["rows"], json!([[690]]));
    assert!(
        ["hidden_rows", "struck_left_out"].iter().all(|code| codes(&struck).contains(&code.to_string())),
        "{struck}"
    );
}

#[test]
fn text_tables_are_typed_as_people_write_them() {
    let note = "# A\n\n| x |\n|---|\n| 1 |\n\n# B\n\n| 项目 | 金额 | 金额 |\n|---|---|---|\n| a \\| b | ¥1,200.50 | 3.5万 |\n| **c** | (200) | - |\n";
    let gap = format!("Item,Qty\na,1\nb,2\n{}c,4\nd,8\n", ",\n".repeat(12));
    let site = Site::with(&[
        ("n/a.md", note),
        ("n/b.csv", "Konto;Betrag;Tag\n007;1.234,50;2026/8/4\n010;12,5;2026/10/1 9:30\n"),
        ("n/c.csv", &gap),
    ]);
    let server = site.serve();
    let second =
        server.call("query-table", json!({ "source": "n", "path": "a", "table": 2, "sql": "SELECT * FROM t" }));
    assert_eq!(second["columns"], json!(["项目", "金额", "金额_2", "_row"]));
    assert_eq!(second["rows"], json!([["a | b", 1200.5, 35000, 1], ["c", -200, null, 2]]));
    assert_eq!(codes(&ask(&server, "a", "SELECT x FROM t")), ["other_tables"]);
    assert_eq!(
        ask(&server, "b.csv", "SELECT * FROM t")["rows"],
        json!([["007", 1234.5, "2026-08-04", 2], ["010", 12.5, "2026-10-01 09:30", 3]])
    );
    assert_eq!(ask(&server, "c.csv", "SELECT SUM(Qty) FROM t")["rows"], json!([[15]]));
    assert_eq!(codes(&ask(&server, "c.csv", "SELECT SUM(Item) FROM t")), ["other_values"]);
    let cut =
        server.call("query-table", json!({ "source": "n", "path": "c.csv", "sql": "SELECT Item FROM t", "limit": 1 }));
    assert_eq!((&cut["total_rows"], codes(&cut)), (&json!(4), vec!["rows_cut".to_owned()]));
}

#[test]
fn columns_keep_their_names_below_a_row_that_names_only_some() {
    let rows = "Acme,2026-08-14,1200.50\nGlobex,2026-08-25,300.25\n";
    let site = Site::with(&[("n/a.csv", &format!("Details,,Values\nSupplier,Date,Amount\n{rows}"))]);
    let server = site.serve();
    assert_eq!(ask(&server, "a.csv", "SELECT SUM(Amount), COUNT(*) FROM t")["rows"], json!([[1500.75, 2]]));
    assert_eq!(server.find("Details"), ["a.csv"]);
}

#[test]
fn a_column_of_dates_shows_its_own_order_or_gets_a_notice() {
    let site = Site::with(&[(
        "n/a.csv",
        "A,B,C,D\n03.02.2026,3/2/2026,3/2/2026,3/2/2026\n04.02.2026 9:30,15/2/2026,2/15/2026,4/2/2026\n",
    )]);
    let all = ask(&site.serve(), "a.csv", "SELECT A, B, C, D FROM t");
    let second = ["2026-02-04 09:30", "2026-02-15", "2026-02-15", "4/2/2026"];
    assert_eq!(all["rows"], json!([["2026-02-03", "2026-02-03", "2026-03-02", "3/2/2026"], second]));
    assert_eq!(all["notice_details"], json!([{ "code": "dates_as_text", "column": "D" }]));
}

#[test]
fn totals_and_the_notes_below_them_are_neither_counted_nor_ranked() {
    let site = Site::with(&[("n/a.csv", "Item,Cost\na,1\nb,\nc,5\nTotal,6\nPrepared by Ann,\n")]);
    let server = site.serve();
    assert_eq!(ask(&server, "a.csv", "SELECT COUNT(*) FROM t")["rows"], json!([[3]]));
    assert_eq!(ask(&server, "a.csv", "SELECT Item FROM t ORDER BY Cost DESC LIMIT 1")["rows"], json!([["c"]]));
    assert_eq!(ask(&server, "a.csv", "SELECT Item FROM t ORDER BY _row")["total_rows"], 5);
}

#[test]
fn sheets_with_the_same_columns_can_be_summed_together() {
    let sheet = |name: &str, rows: &[[&str; 2]]| {
        let cell = |text: &&str| format!("<table:table-cell><text:p>{text}</text:p></table:table-cell>");
        let row = |cells: &[&str; 2]| {
            format!("<table:table-row>{}</table:table-row>", String::from_iter(cells.iter().map(cell)))
        };
        format!(r#"<table:table table:name="{name}">{}</table:table>"#, String::from_iter(rows.iter().map(row)))
    };
    let sheets = [
        sheet("Q1", &[["Item", "Cost"], ["a", "1"], ["b", "2"], ["Q1 total", "3"]]),
        sheet("Staff", &[["Name", "Age"], ["Ann", "40"]]),
        sheet("Q2", &[["Item", "Cost"], ["a", "10"], ["b", "20"], ["Q2 total", "30"]]),
    ];
    let names = ["office", "table", "text"]
        .map(|own| format!(r#" xmlns:{own}="urn:oasis:names:tc:opendocument:xmlns:{own}:1.0""#));
    let kind = r#"office:mimetype="application/vnd.oasis.opendocument.spreadsheet""#;
    let body = format!("<office:body><office:spreadsheet>{}</office:spreadsheet></office:body>", sheets.concat());
    let site = Site::with(&[(
        "n/a.fods",
        &format!("<?xml version=\"1.0\"?><office:document{} {kind}>{body}</office:document>", names.concat()),
    )]);
    let sql = "SELECT _sheet, SUM(Cost) FROM t GROUP BY 1";
    let sums = site.serve().call("query-table", json!({ "source": "n", "path": "a.fods", "sheet": "*", "sql": sql }));
    assert_eq!(sums["rows"], json!([["Q1", 3], ["Q2", 30]]));
    assert_eq!(sums["notice_details"][0], json!({ "code": "tables_joined", "tables": 2, "total": 3 }));
}

#[test]
fn grep_says_that_it_matches_and_shows_cells_as_displayed() {
    let site = site_with(&[]);
    site.write("n/a.xlsx", workbook(&rows(json!([["Supplier", "Amount"], ["Alder", 20418.79], ["Birch", 1500]])), &[]));
    let server = site.serve();
    let codes_of = |pattern: &str| codes(&server.call("grep", json!({ "pattern": pattern })));
    assert_eq!(
        ["Alder", "20418.79", "Birch"].map(codes_of),
        [vec!["cells_rounded"], vec!["number_as_displayed"], vec![]]
    );
}

#[test]
fn a_query_only_reads_its_table_within_its_time_and_memory() {
    let site = Site::with(&[("n/a.csv", "Item,Qty\na,1\n"), ("n/b.md", "no table")]);
    let server = site.configure(json!({ "search_timeout_ms": 600_000 })).serve();
    let refused = |server: &Server, sql: &str, code: &str| {
        server.refused("query-table", json!({ "source": "n", "path": "a.csv", "sql": sql }), code)
    };
    let other = site.path("other.db").display().to_string();
    for sql in [
        &format!("ATTACH '{other}' AS other"),
        &format!("VACUUM INTO '{other}'"),
        "DELETE FROM t RETURNING Item",
        "SELECT 1; SELECT 2",
        "PRAGMA hard_heap_limit = 1",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('x')",
        "-- nothing",
    ] {
        refused(&server, sql, "invalid_argument");
    }
    assert!(std::fs::metadata(other).is_err());
    assert_eq!(
        refused(&server, r#"SELECT SUM("Qyt") FROM t"#, "invalid_argument")["columns"],
        json!(["Item", "Qty", "_row"])
    );
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    refused(&server, &format!("{endless} SELECT zeroblob(100000) || i FROM n ORDER BY -i"), "too_large");
    refused(&server, "SELECT zeroblob(1000000000)", "too_large");
    server.refused("query-table", json!({ "source": "n", "path": "b" }), "not_found");
    server.refused("query-table", json!({ "source": "n", "path": "a.csv", "sheet": "x" }), "not_found");
    server.stop();
    refused(
        &site.configure(json!({ "search_timeout_ms": 200 })).serve(),
        &format!("{endless} SELECT COUNT(*) FROM n"),
        "timeout",
    );
}

/// Rows with rounded amounts, of which some are merged, and a total at the end.
fn random_sheet(rng: &mut fastrand::Rng) -> (Vec<Vec<Value>>, Vec<String>) {
    let mut rows = rows(json!([["Supplier", "Amount", "Rate"]]));
    let mut merged = Vec::new();
    while rows.len() < rng.usize(3..80) {
        let mut row = |amount: Value| vec![json!(["Alder", "Birch", "桦木"][rng.usize(..3)]), amount, json!(rng.f64())];
        rows.extend([row(Value::Null), row(Value::Null)]);
        let last = rows.len();
        rows[last - 2][1] = json!(f64::from(rng.i32(-90_000..9_000_000)) / 1000.0);
        merged.extend(rng.bool().then(|| format!("B{}:B{last}", last - 1)));
    }
    rows.push(vec![json!("Total"), json!(rows.iter().filter_map(|row| row[1].as_f64()).sum::<f64>())]);
    (rows, merged)
}

#[test]
#[ignore = "needs a Python with openpyxl in YMEM_TEST_PYTHON"]
fn sums_are_those_of_an_independent_reader() {
    let mut rng = fastrand::Rng::with_seed(3);
    let site = site_with(&[]);
    let names: Vec<String> = (0..30).map(|number| format!("{number}.xlsx")).collect();
    for name in &names {
        let (rows, merged) = random_sheet(&mut rng);
        site.write(&format!("theirs/{name}"), workbook(&rows, &Vec::from_iter(merged.iter().map(String::as_str))));
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/sums.py");
    let mut python = site.command(std::env::var("YMEM_TEST_PYTHON").unwrap());
    let theirs = Site::run(python.arg(script).arg(site.path("theirs"))).ok().json();
    site.rename("theirs", "n/sheets");
    let server = site.serve();
    for name in &names {
        let ours =
            ask(&server, &format!("sheets/{name}"), "SELECT Supplier, TOTAL(Amount), TOTAL(Rate) FROM t GROUP BY 1");
        assert_eq!(ours["total_rows"], theirs[name].as_object().unwrap().len());
        for row in ours["rows"].as_array().unwrap() {
            let wanted = &theirs[name][row[0].as_str().unwrap()];
            let is_same =
                |column: usize| (row[column + 1].as_f64().unwrap() - wanted[column].as_f64().unwrap()).abs() < 1e-6;
            assert!(is_same(0) && is_same(1), "{name}: {row}, not {wanted}");
        }
    }
}
