//! `serve` over HTTP, and queries that are answered as they arrive. The page is tested in a browser, from Python.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const TOKEN: &str = "0123456789abcdef";
const JSON: &str = "Content-Type: application/json\r\n";

struct Server {
    process: Child,
    address: String,
}

struct Response {
    status: u16,
    head: String,
    body: String,
}

impl Response {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{}", self.body))
    }

    fn version(&self) -> usize {
        self.head.lines().find_map(|line| line.strip_prefix("linkwise-version: ")).unwrap().parse().unwrap()
    }
}

impl Server {
    fn start(desk: &Desk, line: &str) -> Self {
        Self::of(&mut desk.command(&format!("serve {line} --port 0")))
    }

    fn of(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: url.strip_prefix("http://").unwrap().to_owned() }
    }

    /// In HTTP/1.0 a response is never in chunks, and ends with its connection.
    fn try_send(&self, line: &str, headers: &str, body: &str) -> Option<Response> {
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        let mut stream = TcpStream::connect(&self.address).ok()?;
        let request = format!("{line} HTTP/1.0\r\n{host}{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        // A server that refuses a request need not read all of it.
        _ = stream.write_all(request.as_bytes());
        let mut text = String::new();
        _ = stream.read_to_string(&mut text);
        let (head, body) = text.split_once("\r\n\r\n")?;
        Some(Response { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() })
    }

    fn send(&self, line: &str, headers: &str, body: &str) -> Response {
        self.try_send(line, headers, body).unwrap()
    }

    fn get(&self, path: &str) -> Value {
        let response = self.send(&format!("GET /api/{path}"), "", "");
        assert_eq!(response.status, 200, "{path}: {}", response.body);
        response.json()
    }

    fn edit(&self, edits: Value) -> Value {
        let response = self.send("POST /api/edits", JSON, &edits.to_string());
        assert_eq!(response.status, 200, "{}", response.body);
        response.json()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn fact(op: &str, head: &str, relation: &str, tail: &str) -> Value {
    json!({ "op": op, "head": head, "relation": relation, "tail": tail })
}

#[test]
fn the_api_gives_the_commands_json() {
    let desk = Desk::with_model();
    let server = Server::start(&desk, "facts.model facts.tsv");
    desk.write("one.tsv", "p1\tcitizen\tk1\n");
    let pairs = [
        ("predict?head=p0&relation=citizen", "predict --head p0 --relation citizen"),
        (
            "predict?tail=k1&relation=citizen&k=3&include-known",
            "predict --tail k1 --relation citizen -k 3 --include-known",
        ),
        ("predict?head=p0&tail=k0&explain=true", "predict --head p0 --tail k0 --explain"),
        ("score?head=p1&relation=citizen&tail=k1&side=head&hide=1", "score one.tsv --side head --hide"),
        ("discover?relation=citizen&k=5", "discover --relation citizen -k 5"),
        ("audit?relation=in&k=5", "audit --relation in -k 5"),
    ];
    let command = |line: &str| desk.json(&line.replacen(' ', " facts.model facts.tsv ", 1));
    for (path, line) in pairs {
        assert_eq!(server.get(path), command(line), "{path}");
    }
    let mut explanation = server.get("explain?head=p0&relation=citizen&tail=k0");
    explanation.as_object_mut().unwrap().retain(|field, _| !["entities", "notes"].contains(&field.as_str()));
    assert_eq!(explanation, command("explain p0 citizen k0"));
    let scores = server.send("POST /api/score", JSON, r#"[{"head": "p1", "relation": "citizen", "tail": "k1"}]"#);
    assert_eq!(scores.json(), command("score one.tsv"));

    let streamed = server.send("GET /api/audit?relation=in&k=4&progress=true", "", "").body;
    let lines: Vec<Value> = streamed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines[0]["done"].is_u64());
    assert_eq!(lines.last().unwrap()["result"], command("audit --relation in -k 4"));
}

#[test]
fn errors_are_json_with_their_status() {
    let desk = Desk::with_facts();
    let server = Server::start(&desk, "degree facts.tsv");
    let too_long = " ".repeat((1 << 20) + 1);
    let cases = [
        ("GET /api/predict?head=p0", "", "", 400, "give two of `head`"),
        ("GET /api/predict?head=p0&relation=born&k=1001", "", "", 400, "from 1 to 1000"),
        ("GET /api/predict?queries=facts.tsv", "", "", 400, "no parameter"),
        ("GET /api/predict?head=p0&head=p1&relation=born", "", "", 400, "more than once"),
        ("GET /api/predict?head=p0&relation=born&suppose=%7B", "", "", 400, "`suppose`"),
        ("GET /api/predict?head=q0&relation=born", "", "", 404, "did you mean"),
        ("GET /api/predict?head=p0&relation=born&type=city", "", "", 422, "--nodes"),
        ("GET /api/score?head=p0", "", "", 400, "`relation` is missing"),
        ("GET /api/explain?head=p0&relation=born&tail=c1", "", "", 422, "does not learn from paths"),
        ("GET /api/discover?budget=2h", "", "", 400, "up to 1h"),
        ("GET /facts.tsv", "", "", 404, "nothing at"),
        ("DELETE /api/edits", "", "", 405, "method"),
        ("POST /api/edits", "Content-Type: text/plain\r\n", "[]", 415, "application/json"),
        ("POST /api/edits", JSON, r#"[{"op": "add"}]"#, 400, "add_fact"),
        ("POST /api/edits", JSON, r#"[{"op": "add_entity", "id": "x", "nmae": "y"}]"#, 400, "nmae"),
        ("POST /api/edits", JSON, &too_long, 413, "at most"),
    ];
    for (line, headers, body, status, problem) in cases {
        let response = server.send(line, headers, body);
        assert!(
            response.status == status && response.json()["error"].as_str().unwrap().contains(problem),
            "{line}: {}",
            response.body
        );
    }
    assert_eq!(server.get("health")["status"], "ok");
}

#[test]
fn only_its_own_host_and_origin_are_admitted_and_other_addresses_need_a_token() {
    let desk = Desk::with_facts();
    let server = Server::start(&desk, "degree facts.tsv");
    assert!(server.address.starts_with("127.0.0.1:"));
    let edits = json!([fact("add_fact", "p0", "citizen", "k0")]).to_string();
    let status = |headers: &str| server.send("POST /api/edits", &format!("{JSON}{headers}\r\n"), &edits).status;
    let foreign = ["Host: other.test", "Host: localhost.other.test", "Origin: http://other.test", "Origin: null"];
    for header in foreign.into_iter().chain(["Origin: http://127.0.0.1:1", "Sec-Fetch-Site: same-site"]) {
        assert_eq!(status(header), 403, "{header}");
    }
    assert_eq!(server.send("GET /", "Host: other.test\r\n", "").status, 403);
    assert!(!desk.path("facts.tsv.edits.jsonl").exists());
    for header in ["Host: localhost:9000", "Host: [::1]", &format!("Origin: http://{}", server.address)] {
        assert_eq!(status(header), 200, "{header}");
    }
    assert!(server.send("GET /", "", "").head.contains("content-security-policy: default-src 'none'"));
    desk.fails("serve degree facts.tsv --port 0", 1, "another program");
    drop(server);

    desk.fails("serve degree facts.tsv --host 0.0.0.0 --port 0", 2, "LINKWISE_TOKEN");
    desk.fails("serve degree facts.tsv --edits facts.tsv --port 0", 1, "not a file of edits");
    let serve = || desk.command("serve degree facts.tsv --port 0");
    assert_eq!(serve().env("LINKWISE_TOKEN", "short").output().unwrap().status.code(), Some(2));
    let server = Server::of(serve().env("LINKWISE_TOKEN", TOKEN));
    let status = |line: &str, headers: &str| server.send(line, headers, "").status;
    assert_eq!([status("GET /api/health", ""), status("GET /", ""), status("GET /api/search", "")], [200, 200, 401]);
    assert_eq!(status("GET /api/search", &format!("Authorization: Bearer {TOKEN}0\r\n")), 401);
    assert_eq!(status("GET /api/search", &format!("Authorization: Bearer {TOKEN}\r\nHost: graphs.test\r\n")), 200);
}

#[test]
fn queries_among_edits_get_the_answers_of_their_version() {
    let desk = Desk::with_facts();
    let pair = |op| json!([fact(op, "p0", "born", "c1"), fact(op, "p1", "born", "c0")]);
    desk.write("edited.tsv", &(desk.read("facts.tsv") + "p0\tborn\tc1\np1\tborn\tc0\n"));
    let server = Server::start(&desk, "adamic-adar facts.tsv");
    std::thread::scope(|threads| {
        for client in 0..6 {
            let k = 3 + client % 2;
            let head = format!("p{}", client % 3);
            let expected = ["facts.tsv", "edited.tsv"]
                .map(|data| desk.json(&format!("predict adamic-adar {data} --head {head} --relation born -k {k}")));
            let line = format!("GET /api/predict?head={head}&relation=born&k={k}");
            let server = &server;
            threads.spawn(move || {
                loop {
                    let response = server.send(&line, "", "");
                    assert_eq!(response.json(), expected[response.version() % 2]);
                    assert_eq!(server.send("GET /api/predict?head=p0&relation=bore&k=3", "", "").status, 404);
                    if response.version() == 30 {
                        break;
                    }
                }
            });
        }
        for op in ["add_fact", "remove_fact"].repeat(15) {
            assert_eq!(server.edit(pair(op))["changed"], 2);
        }
    });
}

/// Another process does it, so that the kill comes at any point of the requests that follow.
fn start_killing(process: &Child) -> Child {
    let id = process.id().to_string();
    if cfg!(windows) {
        Command::new("taskkill").args(["/F", "/PID", &id]).spawn().unwrap()
    } else {
        Command::new("sh").args(["-c", &format!("kill -9 {id}")]).spawn().unwrap()
    }
}

#[test]
fn a_kill_loses_no_acknowledged_edit_and_the_data_is_not_written_to() {
    let desk = Desk::with_facts();
    let data = desk.read("facts.tsv");
    let mut acknowledged = Vec::new();
    for round in 0..5 {
        let server = Server::start(&desk, "degree facts.tsv");
        let added = column(&server.get("edits")["added"]["entities"], "id");
        assert!(acknowledged.iter().all(|id| added.contains(id)));
        assert_eq!(server.get("decisions").as_array().unwrap().len(), added.len());
        let mut killer = None;
        for number in 0.. {
            let id = format!("new {round} {number}");
            let edits = json!([{ "op": "add_entity", "id": id }, fact("accept", &id, "born", "c0")]);
            let Some(response) = server.try_send("POST /api/edits", JSON, &edits.to_string()) else { break };
            assert_eq!(response.status, 200);
            acknowledged.push(json!(id));
            killer.get_or_insert_with(|| start_killing(&server.process));
        }
        assert!(killer.unwrap().wait().unwrap().success());
    }
    assert_eq!(desk.read("facts.tsv"), data);
}

#[test]
fn queries_on_standard_input_are_answered_as_they_arrive() {
    let desk = Desk::with_facts();
    let start = || {
        let mut command = desk.command("predict ppr facts.tsv --queries - -k 1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    type Spelling = fn(usize) -> String;
    let formats: [(&str, Spelling); 3] = [
        ("", |person| format!("p{person}\tcitizen\t?\n")),
        ("# who?\nrelation,head\n", |person| format!("citizen,p{person}\r\n")),
        ("", |person| format!("{{\"head\": \"p{person}\", \"relation\": \"citizen\"}}\n")),
    ];
    for (header, query) in formats {
        desk.write("queries", &(header.to_owned() + &String::from_iter((0..120).map(query))));
        let expected = desk.text("predict ppr facts.tsv --queries queries -k 1");
        let mut expected = expected.lines();
        let mut child = start();
        let mut input = child.stdin.take().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        input.write_all(header.as_bytes()).unwrap();
        for person in 0..120 {
            input.write_all(query(person).as_bytes()).unwrap();
            for _ in 0..if person == 0 { 2 } else { 1 } {
                assert_eq!(output.next().as_deref(), expected.next());
            }
        }
        drop(input);
        assert!(child.wait().unwrap().success() && output.next().is_none());
    }

    let mut child = start();
    let list = b"[\n{\"head\": \"p1\", \"relation\": \"born\"},\n{\"head\": \"q1\", \"relation\": \"born\"}\n]";
    child.stdin.take().unwrap().write_all(list).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("standard input, line 3: unknown entity"));
    assert_eq!(output.stdout.lines().count(), 2);
}

#[test]
fn the_built_in_model_answers_and_serves_with_nothing_but_the_file() {
    let desk = Desk::with_facts();
    let answers = desk.json("predict pretrained facts.tsv --head p0 --relation born -k 3");
    assert_eq!(column(&answers, "rank"), [1, 2, 3]);
    assert_eq!(Server::start(&desk, "pretrained facts.tsv").get("predict?head=p0&relation=born&k=3"), answers);

    desk.text("train facts.tsv -o pretrained --from pretrained --max-steps 2 --valid none");
    let sources = column(&json!([desk.json("info pretrained")]), "trained_on").remove(0).to_string();
    assert!(sources.contains("WN18RR") && sources.contains("facts"), "a file of that name comes first: {sources}");
}
