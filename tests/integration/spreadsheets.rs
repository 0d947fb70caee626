//! CSV and TSV, in and out.

use crate::exports::import_text;
use crate::support::*;

#[tokio::test]
async fn a_sheet_reads_the_same_however_it_was_saved() {
    let sheets = [
        "chainId,agentId,name,a2aSkills,createdAt,active,averageScore\n1,1234,\"Café, \"\"Two\"\"\",\"[\"\"a\"\",\"\"b\"\"]\",1786924800,true,4.5",
        "\u{feff}sep=;\r\nMy agents;;\r\n;;\r\nChain;Agent ID;NAME;A2A Skills;Created At;Active;Average Score;\r\n;;;;;;;\r\n\
         Ethereum;1.234;\"Café, \"\"Two\"\"\";a, b;17.08.2026;TRUE;4,5;\r\n\r\n",
        "# saved by hand\nid\tname\ta2a_skills\tcreated_at\tis_active\taverage_score\n1:1234\tCafé, \"Two\"\t['a', 'b']\t8/17/2026\tyes\t 4.5 \n",
        "Export\rid|name|a2aSkills|created|active|averageScore\r1:1234|Café, \"Two\"|a;b|2026-08-17 00:00|1|4.5\r",
    ];
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    for sheet in sheets {
        assert_eq!(import_text(&catalogue, sheet, &[]).await, (0, String::new()), "{sheet}");
        assert_eq!(
            api.agent("1:1234", "agentName a2aSkills createdAtTime active feedbackAverageScore").await,
            json!({"agentName": "Café, \"Two\"", "a2aSkills": ["a", "b"], "createdAtTime": 1_786_924_800, "active": true, "feedbackAverageScore": 4.5}),
            "{sheet}"
        );
        assert_eq!(catalogue.run(&["remove", "--chain", "1", "--imported"]).await, "1 removed\n");
    }
}

#[tokio::test]
async fn a_row_that_cannot_be_trusted_is_named_with_its_line_and_cause() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    let sheet = "title\nchain,id,name,created\n1,1,\"two\nlines\",\n\n1,1.2E+17,rounded,\n1,3,one,too,many\n1,4,ok,01/02/2026\n1,5,\"open,\n1,6,lost,\n";
    let (code, errors) = import_text(&catalogue, sheet, &[]).await;
    assert_eq!(code, 1);
    for expected in [
        "input:6: `id` is 1.2E+17, which a spreadsheet has rounded",
        "input:7: the row has 5 cells, but the header has 4",
        "input:8: warning: `createdAtTime` should be written as YYYY-MM-DD",
        "input:9: a quote is never closed",
    ] {
        assert_mentions(&errors, expected);
    }
    assert_eq!(api.ids(json!({})).await, json!(["1", "4"]));
}

#[tokio::test]
async fn an_exported_sheet_runs_no_formula_and_imports_as_the_same_agents() {
    let names = ["=HYPERLINK(\"x\")", "+1", "-2", "@sum", "'=quoted", "a;=b", "line\nbreak"];
    let mut records =
        Vec::from_iter(names.iter().zip(1..).map(|(name, id)| json!({"chainId": 1, "agentId": id, "agentName": name})));
    records.push(json!({"chainId": 1, "agentId": 8, "feedbackAverageScore": -1.5, "rawJson": "{\n\t\"name\": \"\u{9b}2J\", \"a2aSkills\": [\"a,b\"]}"}));
    let (catalogue, api) = Catalogue::serving("", &records).await;
    let sheet = catalogue.run(&["export", "--format", "csv"]).await;
    assert!(!sheet.contains('\u{9b}'));
    for row in csv::Reader::from_reader(sheet.as_bytes()).records() {
        let is_formula = |cell: &str| cell.starts_with(['=', '+', '-', '@']) && cell != "-1.5";
        assert!(!row.unwrap().iter().any(is_formula), "{sheet}");
    }
    let (copy, copy_api) = Catalogue::serving("", &[]).await;
    assert_eq!(import_text(&copy, &sheet, &[]).await, (0, String::new()));
    let query = "{ searchAgentsGraph(where: {chainId: 1}) { agents { id a2aSkills feedbackAverageScore } } }";
    assert_eq!(copy_api.settled().await.field(query).await, api.field(query).await);
    for (name, id) in names.iter().zip(1..) {
        assert_eq!(copy_api.agent(&format!("1:{id}"), "agentName").await["agentName"], *name);
    }
}

#[tokio::test]
async fn export_takes_the_filters_of_search_and_pages_through_all_matches() {
    let catalogue = Catalogue::new("").await;
    catalogue
        .import(&Vec::from_iter((0..2400).map(|id| record(id, &[if id % 2 == 0 { "even" } else { "odd" }]))))
        .await;
    for (flags, count) in [
        (&["--skill", "even"][..], 1200),
        (&["odd", "--skip", "100"], 1100),
        (&["--any-skill", "odd", "--limit", "3"], 3),
        (&["--collapse-copies", "--skill", "odd"], 1),
        (&["--callable"], 0),
        (&["--skill", "odd", "--chain", "5"], 0),
    ] {
        let lines = catalogue.run(&[&["export"], flags].concat()).await;
        assert_eq!(lines.lines().collect::<std::collections::HashSet<_>>().len(), count, "{flags:?}");
    }
}

#[tokio::test]
async fn the_second_header_of_two_joined_sheets_is_no_agent() {
    let catalogue = Catalogue::new("").await;
    let sheet = |name: &str| format!("\u{feff}name,description\n{name},Keeps books\n");
    let file = catalogue.write("joined.csv", sheet("One") + &sheet("Two"));
    assert_eq!(catalogue.run_json(&["import", &file]).await["added"], 2);
}
