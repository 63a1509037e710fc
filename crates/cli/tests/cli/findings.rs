//! `discover`, `audit` and their reports, as their user sees them.

use crate::support::*;

#[test]
fn discover_finds_the_missing_fact_and_audit_the_wrong_one() {
    let desk = Desk::with_model();
    let found = desk.json("discover facts.model facts.tsv --relation citizen -k 3 --explain");
    assert!(found[0]["head"] == "p0" && found[0]["tail"] == "k0" && found[0]["rank"] == 1, "{found}");
    assert_eq!(found[0]["path"], "p0 -[born]-> c0 -[in]-> k0");
    assert!(desk.said("discover facts.model facts.tsv --relation citizen").contains("are expected to be facts"));

    desk.write("facts.tsv", &desk.read("facts.tsv").replace("p7\tcitizen\tk7", "p7\tcitizen\tk2"));
    let doubt = &desk.json("audit facts.model facts.tsv --relation citizen")[0];
    assert!(doubt["head"] == "p7" && doubt["tail"] == "k2" && doubt["better_tail"] == "k7", "{doubt}");
    desk.write("some.tsv", "p7\tcitizen\tk2\np8\tcitizen\tk8\n");
    assert_eq!(column(&desk.json("audit facts.model facts.tsv --triples some.tsv"), "head"), ["p7", "p8"]);
    let hidden = column(&desk.json("score facts.model facts.tsv some.tsv --hide"), "score");
    let explained = column(&desk.json("explain facts.model facts.tsv --triples some.tsv"), "score");
    assert!(hidden.iter().zip(explained).all(|(a, b)| (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-4));
    assert!(desk.text("explain facts.model facts.tsv --triples some.tsv").contains("p8 -[born]-> c8 -[in]-> k8"));
}

#[test]
fn a_better_end_is_of_the_right_set_of_ids() {
    let desk = Desk::new();
    desk.write("ui.tsv", &(0..200).map(|row| format!("{}\t{}\n", row % 40, row * row % 13)).collect::<String>());
    let better = column(&desk.json("audit katz ui.tsv --id-sets user,item -k 200 --no-header"), "better_tail");
    let items: Vec<u32> = better.iter().filter_map(|id| id.as_str()?.parse().ok()).collect();
    assert!(!items.is_empty() && items.iter().all(|&item| item < 13), "{items:?}");
}

#[test]
fn a_report_and_a_workbook_keep_text_as_text() {
    let desk = Desk::with_model();
    let name = "=1+1 </td></svg><script>alert(1)</script>";
    desk.write("nodes.tsv", &format!("id\tname\np0\t{name}\nc0\t{name} \"city\"\n"));
    desk.write("p0.tsv", "p0\tborn\tc0\n");
    for job in ["discover --relation citizen -k 2", "audit --triples p0.tsv"] {
        desk.text(&format!("{job} facts.model facts.tsv --nodes nodes.tsv -o r.html"));
        let page = desk.read("r.html");
        assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"));
        assert!(!page.replace("http://www.w3.org/2000/svg", "").contains("://"));
    }
    desk.text("discover facts.model facts.tsv --nodes nodes.tsv --relation citizen -k 2 -o new.xlsx");
    let read_back = desk.json("inspect new.xlsx");
    assert_eq!(read_back["triples"], 2);
    desk.fails("discover facts.model facts.tsv -o facts.model", 2, "choose tsv");
    desk.fails("discover facts.model facts.tsv -o r.html --json", 2, "one format");
}
